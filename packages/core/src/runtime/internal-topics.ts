import { ConfigError, IntegrityError } from '../errors';
import type { ClusterInfo, Log, TopicInfo } from '../log';
import { existingTopic } from '../output/destinations';
import { changelogTopic, type Part, type Plan, type Relay, relayTopic, storeNames } from '../topology/plan';
import type { Settings } from './settings';
import { startsTopic } from './start-records';

export interface Wanted {
  readonly name: string;
  readonly partitions: number;
  readonly kind: keyof typeof INTERNAL_CONFIGS;
}

const LEAD = 'message.timestamp.after.max.ms';
const COMPACTED = { 'cleanup.policy': 'compact' };
export const INTERNAL_CONFIGS = {
  starts: COMPACTED,
  outbox: {},
  changelog: { ...COMPACTED, 'segment.bytes': String(128 << 20) },
  // Records stay until they are consumed, however long the app is down, and are then purged segment by segment.
  repartition: {
    'cleanup.policy': 'delete',
    'retention.ms': '-1',
    'retention.bytes': '-1',
    'segment.bytes': String(64 << 20),
  },
};

/** Creates the app's own topics, or checks the ones that are there. `existing` holds every topic of the cluster. */
export async function ensureInternalTopics(
  plan: Plan,
  inputCountOf: (part: Part) => number,
  existing: ReadonlyMap<string, TopicInfo>,
  { log, cluster, settings }: { log: Log; cluster: ClusterInfo; settings: Settings },
): Promise<TopicInfo[]> {
  const wanted = wantedTopics(plan, inputCountOf, existing);
  await refuseOrphans(plan.name, wanted, existing, settings.retired ?? [], log);
  const replicas = settings.internalTopics?.replicas ?? Math.min(3, cluster.brokers);
  const shared = { 'min.insync.replicas': replicas >= 3 ? '2' : '1', 'message.timestamp.type': 'CreateTime' };
  const checked = async (topic: Wanted, info: TopicInfo): Promise<TopicInfo> => {
    checkInternalSize(topic, info);
    checkInternalSettings(topic, await log.topicConfig(topic.name));
    return info;
  };
  const create = async (topic: Wanted, more = {}): Promise<TopicInfo> => {
    const { name, partitions, kind } = topic;
    const config = { ...shared, ...INTERNAL_CONFIGS[kind], ...more, ...settings.internalTopics?.config };
    await log.createTopic({ name, partitions, replicas, config });
    return checked(topic, await existingTopic(log, name));
  };
  // First, so that a deploy which is refused leaves no topic of the wrong size behind.
  const found = await Promise.all(
    wanted.flatMap((topic) => (existing.has(topic.name) ? [checked(topic, existing.get(topic.name)!)] : [])),
  );
  const missing = wanted.filter(({ name }) => !existing.has(name));
  const relays = missing.filter(({ kind }) => kind === 'repartition');
  const others = await Promise.all(missing.filter((topic) => !relays.includes(topic)).map((topic) => create(topic)));
  const lead = relays.length > 0 ? unlimitedLead(await log.topicConfig(startsTopic(plan.name))) : {};
  return [...found, ...others, ...(await Promise.all(relays.map((topic) => create(topic, lead))))];
}

/**
 * Kafka 4 refuses a record dated over an hour ahead, so one wrong date in a value would stop the app at a repartition.
 * Older brokers do not know the setting, which another topic's configuration shows.
 */
function unlimitedLead(defaults: Record<string, string>): Record<string, string> {
  return Number(defaults[LEAD]) < 2 ** 53 ? { [LEAD]: String(2n ** 63n - 1n) } : {};
}

export function wantedTopics(
  plan: Plan,
  inputCountOf: (part: Part) => number,
  existing: ReadonlyMap<string, TopicInfo>,
): Wanted[] {
  const counts = new Map<Part, number>();
  const countOf = (part: Part): number => {
    if (!counts.has(part)) {
      const relays = plan.relays.filter((relay) => relay.reader === part);
      const kept = relays.filter((relay) => relay.keepsPartition).map((relay) => countOfWriter(relay));
      // A repartition topic keeps its size when the input grows, so the state behind it stays where it is.
      const candidates = [
        () => [inputCountOf(part), ...kept],
        () => relays.map(({ topic }) => existing.get(topic.name)?.partitions ?? 0),
        () => relays.map(countOfWriter),
      ];
      counts.set(part, 0); // for a part that feeds itself
      counts.set(
        part,
        candidates.reduce((count, next) => count || Math.max(0, ...next()), 0),
      );
    }
    return counts.get(part)!;
  };
  const countOfWriter = ({ writer }: Relay): number => countOf(writer);
  const sized = (name: string, part: Part, kind: Wanted['kind']): Wanted => {
    if (countOf(part) > 0) return { name, partitions: countOf(part), kind };
    throw new ConfigError(
      `No topic matches the pattern of "${plan.name}" yet, so the size of "${name}" is not known. Create one first.`,
    );
  };
  return [
    { name: startsTopic(plan.name), partitions: 1, kind: 'starts' },
    ...plan.outboxTopics.map((name) => ({ name, partitions: 1, kind: 'outbox' as const })),
    ...plan.relays.map(({ topic, reader }) => sized(topic.name, reader, 'repartition')),
    ...plan.parts.flatMap((part) =>
      storeNames(part).map((store) => sized(changelogTopic(plan.name, store), part, 'changelog')),
    ),
  ];
}

export function checkInternalSize({ name, partitions, kind }: Wanted, info: TopicInfo): void {
  if ((kind === 'starts' || kind === 'outbox') && info.partitions !== partitions) {
    throw new ConfigError(`Topic "${name}" has ${info.partitions} partitions, but must have exactly one.`);
  }
  if (info.partitions !== partitions) {
    throw new IntegrityError(
      `Topic "${name}" has ${info.partitions} partitions, but its input calls for ${partitions}. ${HOW_TO_MIGRATE}`,
    );
  }
}

export function checkInternalSettings({ name, kind }: Wanted, config: Record<string, string | undefined>): void {
  const wanted: Record<string, string> = INTERNAL_CONFIGS[kind];
  for (const setting of ['cleanup.policy', 'retention.ms', 'retention.bytes']) {
    if (setting in wanted && setting in config && config[setting] !== wanted[setting]) {
      throw new ConfigError(
        `Topic "${name}" has ${setting}=${config[setting]}, which can lose records. Set it to ${wanted[setting]}.`,
      );
    }
  }
}

export const HOW_TO_MIGRATE =
  'Keys would no longer meet their state. To migrate, put a named keyBy before the first stateful step, which makes ' +
  'state independent of the size of the input, and rebuild the state: with `rxactly reset --to start`, or under a new name.';

/** The name of the store or the repartition, if the topic is one of this app's. */
export function internalNameOf(app: string, topic: string): string | undefined {
  const name = topic.split('.').at(-2) ?? '';
  return topic === changelogTopic(app, name) || topic === relayTopic(app, name) ? name : undefined;
}

async function refuseOrphans(
  app: string,
  wanted: readonly Wanted[],
  existing: ReadonlyMap<string, TopicInfo>,
  retired: readonly string[],
  log: Log,
): Promise<void> {
  for (const info of existing.values()) {
    const topic = info.name;
    const name = internalNameOf(app, topic);
    if (name === undefined || retired.includes(name) || wanted.some((one) => one.name === topic)) continue;
    if (!(await holdsRecords(log, info))) continue;
    throw new IntegrityError(
      `Topic "${topic}" holds data of "${name}", but topology "${app}" has no step of that name. If the step was renamed, ` +
        `give it its old name back. If it was removed on purpose, delete the topic or run with { retired: ['${name}'] }.`,
    );
  }
}

export async function holdsRecords(log: Log, { name: topic, partitions: count }: TopicInfo): Promise<boolean> {
  const partitions = Array.from({ length: count }, (_, partition) => ({ topic, partition }));
  const [starts, ends] = await Promise.all([log.offsets(partitions, 'earliest'), log.offsets(partitions, 'end')]);
  return starts.some((start, index) => start !== ends[index]);
}
