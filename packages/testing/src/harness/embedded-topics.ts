import type { Message } from '@rxactly/core/app/draft';
import type { CommittedRecord } from '@rxactly/core/app/observer';
import { type Codec, decodeBuffer, encodeToBuffer } from '@rxactly/core/codecs/index';
import type { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { ConfigError } from '@rxactly/core/errors';
import type { TopicInfo, TopicPartition } from '@rxactly/core/log/index';
import { checkCount, checkOptionNames } from '@rxactly/core/options';
import { partitionOfKey } from '@rxactly/core/output/destination';
import { type PrepareCodec, prepareCodec } from '@rxactly/core/output/destinations';
import { RecordHeaders } from '@rxactly/core/records/headers';
import type { RawRecordInit } from '@rxactly/core/records/raw-record';
import { checkTimestamp } from '@rxactly/core/records/stream-record';
import type { Clock } from '@rxactly/core/time/clock';
import { checkTopic, type Topic } from '@rxactly/core/topology/topic';

/** For every topic, or by topic name with 1 for the rest. */
export type PartitionCounts = number | Readonly<Record<string, number>>;

export interface PlacedRecord extends TopicPartition, RawRecordInit {}

const standIns = new WeakMap<Codec<unknown>, Codec<unknown>>();

/** A user's topics on an embedded cluster: made when first named, and written and read with their codecs. */
export class EmbeddedTopics {
  private readonly prepared = new WeakMap<Codec<unknown>, Codec<unknown>>();
  private keylessRecords = 0;

  constructor(
    private readonly cluster: EmbeddedCluster,
    private readonly clock: Clock,
    private readonly counts: PartitionCounts,
  ) {
    for (const count of typeof counts === 'object' ? Object.values(counts) : [counts]) checkCount('partitions', count);
    if (typeof counts === 'object') for (const name of Object.keys(counts)) this.ensure(name);
  }

  /** Calls no server for a codec that has a stand-in. */
  readonly prepareCodec: PrepareCodec = async (codec, use) => {
    if (codec.offline || !codec.prepare) return this.usable(codec);
    const prepared = await prepareCodec(codec, use);
    this.prepared.set(codec, prepared);
    return prepared;
  };

  ensure(name: string): TopicInfo {
    const { counts, cluster } = this;
    const partitions = typeof counts === 'number' ? counts : Object.hasOwn(counts, name) ? counts[name] : 1;
    cluster.createTopic({ name, partitions });
    return cluster.describeTopics([name])[0];
  }

  partitionsOf(name: string): TopicPartition[] {
    return Array.from({ length: this.ensure(name).partitions }, (_, partition) => ({ topic: name, partition }));
  }

  /** Encodes and places the messages as `app.send` would. */
  async encode<K, V>(
    topic: Topic<K, V>,
    messages: readonly Message<K, V>[],
    now = this.clock.now(),
  ): Promise<PlacedRecord[]> {
    checkTopic('Sending', topic);
    const info = this.ensure(topic.name);
    const keyCodec = await this.prepareCodec(topic.key, { topic: topic.name, part: 'key', direction: 'write' });
    const valueCodec = await this.prepareCodec(topic.value, { topic: topic.name, part: 'value', direction: 'write' });
    return messages.map((message) => {
      if (message?.value === undefined) {
        throw new ConfigError(`A message for topic "${topic.name}" needs a value, as in { key, value }.`);
      }
      checkOptionNames('A message', message, ['key', 'value', 'timestamp', 'headers']);
      const key = message.key === null || message.key === undefined ? null : encodeToBuffer(keyCodec, message.key);
      return {
        topic: topic.name,
        partition: key
          ? partitionOfKey(info, key, 0, key.length, topic.partitioner)
          : this.keylessRecords++ % info.partitions,
        key,
        value: encodeToBuffer(valueCodec, message.value),
        timestamp: checkTimestamp(Number(message.timestamp ?? now)),
        headers: RecordHeaders.from(message.headers),
      };
    });
  }

  append(records: readonly PlacedRecord[]): void {
    const byPartition = new Map<string, PlacedRecord[]>();
    for (const record of records) {
      const place = `${record.partition} ${record.topic}`;
      if (!byPartition.get(place)?.push(record)) byPartition.set(place, [record]);
    }
    for (const together of byPartition.values()) this.cluster.append(together[0], together);
  }

  read<K, V>(topic: Topic<K, V>): CommittedRecord<K, V>[] {
    checkTopic('read()', topic);
    const [keyCodec, valueCodec] = [this.usable(topic.key), this.usable(topic.value)];
    return this.partitionsOf(topic.name).flatMap((from) =>
      this.cluster.read(from).map(({ key, value, timestamp, headers, offset }) => ({
        key: key && decodeBuffer(keyCodec, key),
        value: decodeBuffer(valueCodec, value),
        timestamp,
        headers,
        partition: from.partition,
        offset,
      })),
    );
  }

  private usable<T>(codec: Codec<T>): Codec<T> {
    if (codec.offline && !standIns.has(codec)) standIns.set(codec, codec.offline());
    return (standIns.get(codec) ?? this.prepared.get(codec) ?? codec) as Codec<T>;
  }
}
