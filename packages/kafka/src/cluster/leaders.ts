import { LogError, type TopicInfo, type TopicPartition } from '@rxactly/core/log/index';
import { Code, errorOf, gravest, type Purpose, TransientError, unansweredPartition } from '../protocol/errors';
import { type MetadataResponse, NO_TOPIC_ID } from '../protocol/messages';
import { describePartition, groupBy, indexByPartition, keyOf } from '../protocol/partitions';
import type { Broker } from './broker';
import type { Cluster } from './cluster';

export interface Route {
  readonly broker: Broker;
  readonly currentLeaderEpoch: number;
  readonly topicId: string;
}

/** With a `topicId`, no other topic of that name will do. */
export type Target = TopicPartition & { readonly topicId?: string };

export interface PartitionAnswer extends TopicPartition {
  readonly code: number;
  readonly message?: string | null;
}

type TopicMetadata = MetadataResponse['topics'][number];

interface KnownTopic extends Pick<TopicMetadata, 'code' | 'id'> {
  readonly partitions: ReadonlyMap<number, TopicMetadata['partitions'][number]>;
  readonly expiresAt: number;
}

/** A leader that is cut off from its cluster reports no error: it just never has anything new. */
const MAX_AGE_MS = 30_000;

/** Which broker leads which partition. */
export class Leaders {
  private readonly topics = new Map<string, KnownTopic>();
  /** The topics for the next request, which gathers them while the one before it is in flight. */
  private next: { readonly names: Set<string>; readonly done: Promise<unknown> } | undefined;
  private loading: Promise<unknown> = Promise.resolve();

  constructor(private readonly cluster: Cluster) {}

  /** Fresh metadata, in one attempt. */
  async describe(names?: readonly string[], from?: Broker): Promise<TopicInfo[]> {
    const topics = await this.load(names, from);
    const present = topics.filter(
      (topic) => topic.code !== Code.unknownTopicOrPartition && (names || !topic.isInternal),
    );
    present.forEach((topic) => checkTopic(topic.name, topic));
    return present.map(({ name, id, partitions }) => ({ name, id, partitions: partitions.length }));
  }

  /** From what is known already. */
  known({ topic, partition, topicId }: Target): Route | undefined {
    const known = this.topics.get(topic);
    const leader = known?.partitions.get(partition);
    const broker = leader && this.cluster.node(leader.leaderId);
    if (!known || !broker || known.id === NO_TOPIC_ID || known.id !== (topicId ?? known.id)) return undefined;
    if (known.expiresAt < performance.now()) {
      this.cluster.doubtLastAnswer();
      return undefined;
    }
    return { broker, currentLeaderEpoch: leader.leaderEpoch, topicId: known.id };
  }

  /** Asks the cluster if need be, in one attempt. */
  async route(target: Target): Promise<Route> {
    if (!this.known(target)) await this.refresh(target.topic);
    const route = this.known(target);
    if (route) return route;
    this.cluster.doubtLastAnswer();
    throw this.whyNoRoute(target);
  }

  /** After an error that may mean a new leader. */
  forget(topic: string): void {
    if (this.topics.delete(topic)) this.cluster.doubtLastAnswer();
  }

  /**
   * Sends each item, of distinct partitions, to its leader until it succeeds, and gives the answers in order. It settles
   * only when none of its requests is in flight.
   */
  async each<Item extends Target, Answer extends PartitionAnswer>(
    items: readonly Item[],
    purpose: Purpose,
    send: (broker: Broker, items: (Item & Route)[]) => Promise<readonly Answer[]>,
  ): Promise<Answer[]> {
    const done = new Map<string, Answer>();
    const pause = this.cluster.retrier.begin();
    for (let left = items; ; left = left.filter((item) => !done.has(keyOf(item)))) {
      const errors: unknown[] = [];
      const routed: (Item & Route)[] = [];
      const fail = ({ topic }: Target, error: unknown): void => {
        errors.push(error);
        if (error instanceof TransientError) this.forget(topic);
      };
      await Promise.all(
        left.map((item) =>
          this.route(item).then(
            (route) => routed.push({ ...item, ...route }),
            (error) => errors.push(error),
          ),
        ),
      );
      const ask = async ([broker, share]: [Broker, (Item & Route)[]]): Promise<void> => {
        try {
          const answers = indexByPartition(await send(broker, share));
          for (const item of share) {
            const { topic, partition } = item;
            const answer = answers.get(keyOf(item));
            if (!answer) fail(item, unansweredPartition({ topic, partition }));
            else if (answer.code === Code.none) done.set(keyOf(item), answer);
            else fail(item, errorOf(answer.code, { ...purpose, topic, partition }, answer.message));
          }
        } catch (error) {
          for (const item of share) fail(item, error);
        }
      };
      await Promise.all(
        Array.from(
          groupBy(routed, (item) => item.broker),
          ask,
        ),
      );
      if (errors.length === 0) return items.map((item) => done.get(keyOf(item))!);
      await pause(gravest(errors));
    }
  }

  private refresh(topic: string): Promise<unknown> {
    if (!this.next) {
      const names = new Set<string>();
      const done = this.loading.then(() => {
        this.next = undefined;
        return this.load([...names]);
      });
      this.next = { names, done };
      this.loading = done.catch(() => {});
    }
    this.next.names.add(topic);
    return this.next.done;
  }

  private async load(names?: readonly string[], from?: Broker): Promise<readonly TopicMetadata[]> {
    const { topics } = await this.cluster.metadata(names, from);
    for (const { name, code, id, partitions } of topics) {
      if (!names && !this.topics.has(name)) continue;
      const before = this.topics.get(name);
      const newest = partitions.map((told) => {
        const known = before?.id === id ? before.partitions.get(told.partition) : undefined;
        return [told.partition, known && known.leaderEpoch > told.leaderEpoch ? known : told] as const;
      });
      this.topics.set(name, { code, id, partitions: new Map(newest), expiresAt: performance.now() + MAX_AGE_MS });
    }
    return topics;
  }

  private whyNoRoute({ topic, partition, topicId }: Target): LogError {
    const known = this.topics.get(topic);
    const place = { topic, partition };
    if (known?.code === Code.unknownTopicOrPartition) {
      return new TransientError('topic-changed', `Topic "${topic}" does not exist. It may have been deleted.`, place);
    }
    if (known) {
      checkTopic(topic, known);
      if (known.id !== (topicId ?? known.id)) return topicChanged(place);
      if (!known.partitions.has(partition)) {
        return new TransientError('unusable', `Topic "${topic}" has no partition ${partition}.`, place);
      }
    }
    return new TransientError('unavailable', `No broker is leading ${describePartition(place)}.`, place);
  }
}

export function topicChanged({ topic, partition }: TopicPartition): LogError {
  return new TransientError('topic-changed', `Topic "${topic}" was deleted and created again.`, { topic, partition });
}

function checkTopic(topic: string, { code, id }: Pick<TopicMetadata, 'code' | 'id'>): void {
  if (code !== Code.none) throw errorOf(code, { action: `look up topic "${topic}"`, needs: 'Describe', topic });
  if (id === NO_TOPIC_ID) {
    const message = `Topic "${topic}" has no id. Set the brokers' inter.broker.protocol.version to 2.8 or later.`;
    throw new TransientError('unusable', message, { topic });
  }
}
