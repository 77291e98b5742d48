import { ConfigError, IntegrityError } from '../errors';
import type { TaskGroup } from '../group/assignment';
import { partitionKey } from '../group/protocol';
import type { ClusterInfo, Log, TopicInfo, TopicPartition } from '../log';
import { type Destinations, missingTopics, type PrepareCodec, prepareCodecs } from '../output/destinations';
import { type Layout, layoutOf } from '../task/layout';
import type { SourceUse, TaskSpec } from '../task/task-host';
import type { SourceNode } from '../topology/graph';
import { type Part, type Plan, storeNames } from '../topology/plan';
import { ChangelogNotes } from './changelog-notes';
import { ensureInternalTopics, HOW_TO_MIGRATE } from './internal-topics';
import type { Settings } from './settings';
import { startRecordsOf } from './start-records';

export interface TopicMapSetting {
  readonly log: Log;
  readonly cluster: ClusterInfo;
  readonly settings: Settings;
  readonly destinations: Destinations;
  readonly prepare: PrepareCodec;
}

/** A plan's topics as the cluster has them, and so the tasks that there are. */
export class TopicMap {
  /** Every topic that the app reads or writes. */
  readonly topics = new Map<string, TopicInfo>();
  /** By partition, where `startAt: 'latest'` stood when the app opened. */
  readonly latest = new Map<string, number>();
  readonly changelogNotes: ChangelogNotes;
  /** Per part, the sources that read each topic. */
  private readonly inputs: Map<Part, Map<string, SourceUse[]>>;
  private readonly layouts: Map<Part, Layout>;

  constructor(
    readonly plan: Plan,
    private readonly setting: TopicMapSetting,
  ) {
    this.changelogNotes = new ChangelogNotes(plan, setting.log);
    this.inputs = new Map(plan.parts.map((part) => [part, new Map<string, SourceUse[]>()]));
    this.layouts = new Map(plan.parts.map((part) => [part, layoutOf(part)]));
  }

  get groups(): TaskGroup[] {
    return this.plan.parts.map((part) => ({ topics: this.topicsOf(part), stores: storeNames(part) }));
  }

  get partitionCounts(): Record<string, number> {
    return Object.fromEntries(
      this.groups.flatMap(({ topics }) => topics.map((name) => [name, this.topics.get(name)!.partitions])),
    );
  }

  topicsOf(part: Part): string[] {
    return [...this.inputs.get(part)!.keys()].sort();
  }

  usesOf(part: Part, topic: string): readonly SourceUse[] {
    return this.inputs.get(part)!.get(topic)!;
  }

  partitionsOf(part: Part): TopicPartition[] {
    return this.topicsOf(part).flatMap((topic) =>
      Array.from({ length: this.topics.get(topic)!.partitions }, (_, partition) => ({ topic, partition })),
    );
  }

  isRelay(name: string): boolean {
    return this.plan.relays.some(({ topic }) => topic.name === name);
  }

  isTable(name: string): boolean {
    return this.usesOf(this.partReading(name), name).some(({ node }) => node.isWhole);
  }

  partReading(topic: string): Part {
    return this.plan.parts.find((part) => this.inputs.get(part)!.has(topic))!;
  }

  /** Checks that all that the plan needs is there, and creates the internal topics. */
  async open(): Promise<void> {
    const { plan } = this;
    const { log, destinations } = this.setting;
    const named = plan.parts.flatMap(({ sources }) =>
      sources.flatMap(({ topics }) => (typeof topics === 'string' && !this.isInternal(topics) ? [topics] : [])),
    );
    const external = [...new Set([...named, ...plan.outputs.map(({ name }) => name)])];
    // Asked for by name too, since a listing leaves out what we may not see and would not say so.
    const found = await Promise.all([log.describeTopics(), log.describeTopics(external)]);
    const existing = new Map(found.flat().map((info) => [info.name, info]));
    const missing = external.filter((name) => !existing.has(name));
    if (missing.length > 0) throw missingTopics(missing);

    await this.addInputs([...existing.values()].filter(({ name }) => !this.isInternal(name)));
    if (this.setting.settings.startAt !== 'earliest') this.refuseStreamsOfTables();
    if (this.setting.settings.startAt === 'latest') await this.noteLatest();
    const inputCountOf = (part: Part): number =>
      Math.max(0, ...this.topicsOf(part).map((name) => this.topics.get(name)!.partitions));
    await this.changelogNotes.refuseLost(existing);
    const internal = await ensureInternalTopics(plan, inputCountOf, existing, this.setting);
    for (const info of internal) this.topics.set(info.name, info);
    this.changelogNotes.expect(this.topics);
    await this.addInputs(internal.filter(({ name }) => this.isInternal(name)));
    await Promise.all(
      [startRecordsOf(plan.name), ...plan.outputs, ...plan.relays.map(({ topic }) => topic)].map((topic) =>
        destinations.open(topic),
      ),
    );
  }

  /** Takes in new partitions and topics, and tells whether the inputs changed. Throws on a change that is not safe. */
  async refresh(): Promise<boolean> {
    const { log, destinations } = this.setting;
    const before = JSON.stringify(this.partitionCounts);
    const hasPattern = this.plan.parts.some(({ sources }) => sources.some(({ topics }) => typeof topics !== 'string'));
    const names = new Set([...this.topics.keys(), ...destinations.known.keys()]);
    const infos = await log.describeTopics(hasPattern ? undefined : [...names]);
    for (const info of infos) this.takeIn(info);
    await this.addInputs(infos.filter(({ name }) => !names.has(name)));
    return JSON.stringify(this.partitionCounts) !== before;
  }

  /**
   * Once a topic has more partitions, its producers send keys to other ones, the old ones included. So a transaction
   * with state in it is checked after its inputs were read and before it commits.
   */
  verifyKeysStayPut(): Promise<void> | undefined {
    const names = this.plan.parts.flatMap((part) =>
      this.isPinned(part) ? this.topicsOf(part).filter((name) => !this.isRelay(name)) : [],
    );
    if (names.length === 0) return undefined;
    return this.setting.log
      .describeTopics(names)
      .then((infos) =>
        infos
          .filter((info) => info.partitions > this.topics.get(info.name)!.partitions)
          .forEach((info) => this.takeIn(info)),
      );
  }

  /** The tasks that these partitions make up. A stateful one needs all of its topics. */
  tasksFor(partitions: readonly TopicPartition[]): TaskSpec[] {
    return [...this.inputs].flatMap(([part, inputs]) => {
      const byNumber = new Map<number, Set<string>>();
      for (const { topic, partition } of partitions) {
        if (inputs.has(topic)) byNumber.set(partition, (byNumber.get(partition) ?? new Set<string>()).add(topic));
      }
      return [...byNumber].flatMap(([partition, assigned]) => {
        // In the order of the part's sources, which breaks ties in time.
        const topics = [
          ...new Set(
            part.sources.flatMap((node) =>
              this.topicsOf(part).filter((name) => assigned.has(name) && matches(node, name)),
            ),
          ),
        ];
        const isWhole = topics.length === inputs.size && partition < this.topics.get(topics[0])!.partitions;
        if (part.stores.length > 0 && !isWhole) return [];
        const sources = topics.map((topic) => ({
          source: { topic, partition, topicId: this.topics.get(topic)!.id },
          readBy: inputs.get(topic)!,
        }));
        const uses = sources.flatMap(({ readBy }) => readBy);
        const stores = part.stores.map(({ definition, keyCodec }) => ({
          definition,
          keyCodec: uses.find(({ node }) => node.codecs.key === keyCodec)?.codecs.key ?? keyCodec,
        }));
        return [
          { id: `${topics.join('+')}/${partition}`, part, stores, layout: this.layouts.get(part)!, partition, sources },
        ];
      });
    });
  }

  /** The group has one offset for a topic, and a table needs all of it. */
  private refuseStreamsOfTables(): void {
    for (const [name, uses] of [...this.inputs.values()].flatMap((inputs) => [...inputs])) {
      if (!this.isTable(name) || uses.every(({ node }) => node.isWhole)) continue;
      throw new ConfigError(
        `Topic "${name}" is read as a table, from its beginning, so from() cannot read it from startAt. Leave startAt ` +
          'out, or make the table of the stream: table(from(topic), options).',
      );
    }
  }

  /** Asked anew when a task starts, it would skip what was sent since `run` resolved, or what an aborted commit held. */
  private async noteLatest(): Promise<void> {
    const partitions = this.plan.parts.flatMap((part) => this.partitionsOf(part));
    const offsets = partitions.length > 0 ? await this.setting.log.offsets(partitions, 'stable') : [];
    offsets.forEach((offset, index) => this.latest.set(partitionKey(partitions[index]), offset));
  }

  /** Whether it is one of the inputs that the app creates itself. */
  private isInternal(name: string): boolean {
    return this.isRelay(name) || this.plan.outboxTopics.includes(name);
  }

  /** Whether something of the part is laid out by its number of partitions. */
  private isPinned(part: Part): boolean {
    return part.stores.length > 0 || this.plan.relays.some((relay) => relay.keepsPartition && relay.writer === part);
  }

  private takeIn(info: TopicInfo): void {
    const { name, id, partitions } = info;
    const destination = this.setting.destinations.known.get(name);
    const known = this.topics.get(name) ?? destination;
    if (!known) return;
    if (known.id !== id) {
      throw new IntegrityError(
        `Topic "${name}" was deleted and created again while "${this.plan.name}" was using it, so records may be missing.`,
      );
    }
    if (partitions <= known.partitions) return; // a broker whose metadata lags may still report fewer
    if (this.plan.parts.some((part) => this.isPinned(part) && this.inputs.get(part)!.has(name))) {
      throw new IntegrityError(
        `Topic "${name}" grew from ${known.partitions} to ${partitions} partitions. ${HOW_TO_MIGRATE}`,
      );
    }
    if (this.topics.has(name)) this.topics.set(name, info);
    if (destination) destination.partitions = partitions;
  }

  private async addInputs(candidates: readonly TopicInfo[]): Promise<void> {
    for (const info of candidates) {
      for (const [part, inputs] of this.inputs) {
        const nodes = part.sources.filter(
          (node) => matches(node, info.name) && (typeof node.topics === 'string' || !isOwnTopic(this.plan, info.name)),
        );
        if (nodes.length === 0) continue;
        this.checkCopartitioned(part, info);
        const uses = await Promise.all(
          nodes.map(async (node) => ({
            node,
            codecs: await prepareCodecs(this.setting.prepare, node.codecs, info.name, 'read'),
          })),
        );
        this.topics.set(info.name, info);
        inputs.set(info.name, uses);
      }
    }
  }

  private checkCopartitioned(part: Part, { name, partitions }: TopicInfo): void {
    const other = this.topics.get(this.topicsOf(part)[0]);
    if (part.stores.length === 0 || !other || other.partitions === partitions) return;
    throw new ConfigError(
      `Topics "${other.name}" and "${name}" feed the same state, but have ${other.partitions} and ${partitions} partitions, ` +
        'so equal keys would not meet. Put a named keyBy before the first stateful step, or give a table ' +
        '{ repartition: true }.',
    );
  }
}

export function isInternalTopic(app: string, name: string): boolean {
  return name.startsWith(`${app}.`) && /\.(changelog|outbox|repartition|starts)$/.test(name);
}

/** A pattern must not feed the app its own output. */
export function isOwnTopic(plan: Plan, name: string): boolean {
  return isInternalTopic(plan.name, name) || plan.outputs.some((output) => output.name === name);
}

function matches({ topics }: SourceNode, name: string): boolean {
  return typeof topics === 'string' ? topics === name : topics.test(name);
}
