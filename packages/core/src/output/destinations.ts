import { type Codec, type CodecUse, NotReady } from '../codecs/codec';
import { ConfigError } from '../errors';
import { BATCH_HEADER_BYTES, isLogError, type Log, type OutgoingBatch, type TopicInfo } from '../log';
import type { Partitioner } from '../records/partitioners';
import type { Clock } from '../time/clock';
import { checkTopic, type Codecs, type Topic } from '../topology/topic';
import { Destination } from './destination';

/** All that it takes to write one of the user's topics. */
export interface Route extends Codecs<unknown, unknown> {
  readonly destination: Destination;
  readonly partitioner: Partitioner | undefined;
}

const PARTS = ['key', 'value'] as const;

export type PrepareCodec = (codec: Codec<unknown>, use: CodecUse) => Promise<Codec<unknown>>;

export const prepareCodec: PrepareCodec = async (codec, use) => (await codec.prepare?.(use)) ?? codec;

export async function prepareCodecs(
  prepare: PrepareCodec,
  codecs: Codecs<unknown, unknown>,
  topic: string,
  direction: CodecUse['direction'],
): Promise<Codecs<unknown, unknown>> {
  const [key, value] = await Promise.all(PARTS.map((part) => prepare(codecs[part], { topic, part, direction })));
  return { key, value };
}

/** The topics that a process writes, each looked up once. */
export class Destinations {
  readonly known = new Map<string, Destination>();
  private readonly routes = new WeakMap<Topic, Route>();
  /** Per codec, by topic and part. A function given to `to` may make a new `topic()` for each record. */
  private readonly prepared = new WeakMap<Codec<unknown>, Map<string, Codec<unknown>>>();

  private refreshedAt = 0;

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
    private readonly prepare: PrepareCodec,
  ) {}

  /** Throws `NotReady` for a topic that has not been opened. */
  routeTo(topic: Topic): Route {
    return this.routes.get(topic) ?? this.makeRoute(topic);
  }

  async open(topic: Topic): Promise<Route> {
    checkTopic('Writing', topic);
    await this.destination(topic.name);
    for (const part of PARTS) {
      if (this.codecFor(topic, part)) continue;
      const codec = await this.prepare(topic[part], { topic: topic.name, part, direction: 'write' });
      this.prepared.set(
        topic[part],
        (this.prepared.get(topic[part]) ?? new Map<string, Codec<unknown>>()).set(`${topic.name}/${part}`, codec),
      );
    }
    return this.routeTo(topic);
  }

  async destination(name: string): Promise<Destination> {
    if (!this.known.has(name)) {
      const info = await existingTopic(this.log, name);
      const config = await readableConfig(this.log, name);
      if (!this.known.has(name)) this.known.set(name, new Destination(info, config, this.clock));
    }
    return this.known.get(name)!;
  }

  /** Takes in partitions that were added, for a writer that does not watch its topics otherwise. */
  async refreshIfOlderThan(ms: number): Promise<void> {
    if (this.clock.now() - this.refreshedAt < ms || this.known.size === 0) return;
    this.refreshedAt = this.clock.now();
    for (const { name, partitions } of await this.log.describeTopics([...this.known.keys()]))
      this.known.get(name)!.partitions = partitions;
  }

  /** A broker refused one of these batches, so its limit is lower than we could read. It may be a lone record's turn next. */
  onTooLarge(batches: readonly OutgoingBatch[]): void {
    const size = ({ start, end }: OutgoingBatch): number => BATCH_HEADER_BYTES + end - start;
    const largest = batches.reduce((a, b) => (size(b) > size(a) ? b : a), batches[0]);
    const destination = this.known.get(largest?.topic);
    if (destination) destination.maxBatchBytes = Math.floor(0.75 * size(largest));
  }

  /** Reads the topics' settings again, after a broker refused what they seemed to allow. */
  async reconfigure(): Promise<void> {
    for (const [name, destination] of this.known) destination.configure(await readableConfig(this.log, name));
  }

  private makeRoute(topic: Topic): Route {
    checkTopic('to()', topic);
    const destination = this.known.get(topic.name);
    const [key, value] = PARTS.map((part) => this.codecFor(topic, part));
    if (!destination || !key || !value) throw new NotReady(this.open(topic));
    const route = { destination, key, value, partitioner: topic.partitioner };
    this.routes.set(topic, route);
    return route;
  }

  private codecFor(topic: Topic, part: CodecUse['part']): Codec<unknown> | undefined {
    return topic[part].prepare ? this.prepared.get(topic[part])?.get(`${topic.name}/${part}`) : topic[part];
  }
}

export function missingTopics(names: readonly string[]): ConfigError {
  const list = names.map((name) => `"${name}"`).join(', ');
  return new ConfigError(
    `The cluster has no topic ${list}. Check the name, or create it: rxactly creates only its internal topics.`,
  );
}

export async function existingTopic(log: Log, name: string): Promise<TopicInfo> {
  const [info] = await log.describeTopics([name]);
  if (!info) throw missingTopics([name]);
  return info;
}

/** Writing a topic takes no permission to read its settings. Without that, Kafka's defaults are assumed. */
export async function readableConfig(log: Log, name: string): Promise<Record<string, string>> {
  try {
    return await log.topicConfig(name);
  } catch (error) {
    if (isLogError(error, 'denied')) return {};
    throw error;
  }
}
