import { BATCH_HEADER_BYTES, LogError, type OutgoingBatch } from '../log';
import type { Chunk, FetchRequest, TopicInfo, TopicPartition, TopicSpec } from '../log';
import { RecordCursor } from '../records/record-cursor';
import type { Cancel, Clock } from '../time/clock';
import { type NewBatch, Partition } from './partition';

const DEFAULT_CONFIG = {
  'cleanup.policy': 'delete',
  'delete.retention.ms': '86400000',
  'max.message.bytes': '1048588',
  'message.timestamp.type': 'CreateTime',
  'min.compaction.lag.ms': '0',
  'min.insync.replicas': '1',
  'retention.bytes': '-1',
  'retention.ms': '604800000',
};

export interface Topic {
  readonly name: string;
  readonly id: string;
  readonly config: Record<string, string>;
  readonly partitions: Partition[];
}

/** The cluster's topics. Nothing is removed or compacted unless a test asks for it. */
export class Topics {
  private readonly byName = new Map<string, Topic>();
  private created = 0;

  constructor(
    private readonly clusterId: string,
    private readonly clock: Clock,
  ) {}

  create({ name, partitions, config }: TopicSpec): void {
    if (this.byName.has(name)) return;
    if (!/^(?!\.\.?$)[\w.-]{1,249}$/.test(name)) {
      throw new LogError('unusable', `"${name}" is no topic name: use up to 249 letters, digits, ".", "_" and "-".`, {
        code: 17,
      });
    }
    if (!Number.isInteger(partitions) || partitions < 1) {
      throw new LogError('unusable', `Topic "${name}" needs a whole number of partitions, from 1.`, { code: 37 });
    }
    const id = `${this.clusterId}-${++this.created}`;
    this.byName.set(name, { name, id, config: { ...DEFAULT_CONFIG, ...config }, partitions: [] });
    this.grow(name, partitions);
  }

  grow(name: string, count: number): void {
    const { partitions } = this.get(name);
    if (count <= partitions.length) {
      throw new LogError('unusable', `Topic "${name}" has ${partitions.length} partitions already.`, { code: 37 });
    }
    while (partitions.length < count) partitions.push(new Partition(name, partitions.length));
  }

  delete(name: string): void {
    const { partitions } = this.get(name);
    this.byName.delete(name);
    for (const partition of partitions) partition.changes.announce();
  }

  describe(names: Iterable<string> = this.byName.keys()): TopicInfo[] {
    return [...new Set(names)].flatMap((name) => {
      const topic = this.byName.get(name);
      return topic ? { name, id: topic.id, partitions: topic.partitions.length } : [];
    });
  }

  get(name: string): Topic {
    const topic = this.byName.get(name);
    if (topic) return topic;
    throw new LogError('topic-changed', `Topic "${name}" does not exist.`, { code: 3, topic: name });
  }

  partition({ topic, partition }: TopicPartition): Partition {
    const found = this.get(topic).partitions[partition];
    if (found) return found;
    throw new LogError('topic-changed', `Topic "${topic}" has no partition ${partition}.`, { topic, partition });
  }

  fetch(request: FetchRequest, onAbandoned: (release: Cancel) => void, maxBatches?: number): Chunk | Promise<Chunk> {
    const { topic, topicId, offset, wait } = request;
    const partition = this.partition(request);
    const knownEndOffset = request.knownEndOffset ?? partition.endOffset;
    return partition.changes.until(() => {
      if (this.get(topic).id !== topicId) {
        throw new LogError('topic-changed', `Topic "${topic}" was deleted and created again.`, { code: 100, topic });
      }
      const chunk = partition.read(offset, maxBatches);
      return !wait || chunk.nextOffset > offset || chunk.endOffset !== knownEndOffset ? chunk : undefined;
    }, onAbandoned);
  }

  /** Checks a batch against its topic's settings, and gives it as it is stored. */
  admit(outgoing: OutgoingBatch): NewBatch {
    const { bytes, start, end, count, baseTimestamp } = outgoing;
    const partition = this.partition(outgoing);
    const { config } = this.get(outgoing.topic);
    const size = BATCH_HEADER_BYTES + end - start;
    if (size > Number(config['max.message.bytes'])) {
      throw partition.error('too-large', `takes ${config['max.message.bytes']} bytes at a time, not ${size}`, 10);
    }
    const now = this.clock.now();
    const isAppendTime = config['message.timestamp.type'] === 'LogAppendTime';
    const maxTimestamp = isAppendTime ? now : outgoing.maxTimestamp;
    if (maxTimestamp - now > Number(config['message.timestamp.after.max.ms'] ?? Infinity)) {
      throw partition.error('invalid-record', 'refuses a timestamp that far ahead', 32);
    }
    const batch = { bytes, start, end, count, baseTimestamp, maxTimestamp, isAppendTime };
    if (config['cleanup.policy'].includes('compact')) {
      for (const at = new RecordCursor([{ ...batch, baseOffset: 0 }], 0); at.next();) {
        if (at.keyLength < 0) throw partition.error('invalid-record', 'is compacted, so every record needs a key', 87);
      }
    }
    return batch;
  }
}
