import { CodecError, ConfigError } from '../errors';
import type { TopicInfo } from '../log';
import { largestBody } from '../records/batch-writer';
import { murmur2, type Partitioner } from '../records/partitioners';
import type { Clock } from '../time/clock';

/** Kafka's default for `max.message.bytes`. */
const DEFAULT_BATCH_BYTES = 1_048_588;

/** A topic as the cluster has it, with the rules by which its broker would refuse a whole transaction. */
export class Destination {
  readonly name: string;
  readonly id: string;
  partitions: number;
  maxBatchBytes = DEFAULT_BATCH_BYTES;
  private isCompacted = false;
  private maxAgeMs = Infinity;
  private maxLeadMs = Infinity;
  /** As of when the clock was last read. */
  private latestAllowed = -Infinity;
  private keylessRecords = 0;

  constructor(
    info: TopicInfo,
    config: Record<string, string>,
    private readonly clock: Clock,
  ) {
    this.name = info.name;
    this.id = info.id;
    this.partitions = info.partitions;
    this.configure(config);
  }

  configure(config: Record<string, string>): void {
    const limit = (name: string): number => {
      if (config['message.timestamp.type'] === 'LogAppendTime') return Infinity;
      // Before Kafka 4, the older setting applies wherever the newer is absent or at its default of no limit.
      const limits = [name, 'message.timestamp.difference.max.ms'].map((setting) => Number(config[setting]));
      return limits.find((ms) => ms < 2 ** 53) ?? Infinity;
    };
    this.maxBatchBytes = Number(config['max.message.bytes'] ?? this.maxBatchBytes);
    this.isCompacted = config['cleanup.policy']?.includes('compact') ?? false;
    this.maxAgeMs = limit('message.timestamp.before.max.ms');
    this.maxLeadMs = limit('message.timestamp.after.max.ms');
    this.latestAllowed = -Infinity;
  }

  /** Refuses here, where one record can be blamed, what the broker would refuse. */
  check(bodyBytes: number, hasKey: boolean, timestamp: number): void {
    if (bodyBytes > largestBody(this.maxBatchBytes)) {
      throw new CodecError(
        `The record takes ${bodyBytes} bytes, more than topic "${this.name}" accepts: ` +
          `its max.message.bytes is ${this.maxBatchBytes}.`,
      );
    }
    if (!hasKey && this.isCompacted)
      throw new CodecError(`Topic "${this.name}" is compacted, so a record needs a key. Give it one with keyBy.`);
    // The lower limit rises with the clock, so only a missing one can be remembered.
    if (timestamp > this.latestAllowed || this.maxAgeMs !== Infinity) this.checkTime(timestamp);
  }

  partitionWithoutKey(): number {
    return this.keylessRecords++ % this.partitions;
  }

  private checkTime(timestamp: number): void {
    const now = this.clock.now();
    this.latestAllowed = now + this.maxLeadMs;
    if (timestamp >= now - this.maxAgeMs && timestamp <= this.latestAllowed) return;
    const setting = timestamp > now ? 'message.timestamp.after.max.ms' : 'message.timestamp.before.max.ms';
    throw new CodecError(`The record's timestamp is further from now than ${setting} of topic "${this.name}" allows.`);
  }
}

export function partitionOfKey(
  topic: Pick<TopicInfo, 'name' | 'partitions'>,
  bytes: Buffer,
  start: number,
  end: number,
  partitioner: Partitioner | undefined,
): number {
  if (!partitioner) return murmur2(bytes, start, end) % topic.partitions;
  const partition = partitioner(Buffer.from(bytes.subarray(start, end)), topic.partitions);
  if (Number.isInteger(partition) && partition >= 0 && partition < topic.partitions) return partition;
  throw new ConfigError(
    `The partitioner of topic "${topic.name}" gave ${partition}, but must give 0 to ${topic.partitions - 1}.`,
  );
}
