import type { LogGroup } from './group';
import type { LogProducer } from './producer';

/**
 * All that the runtime knows of Kafka. Calls retry what is safe to retry, for a bounded time, and then reject with a
 * `LogError`. Offsets are numbers: a log refuses one past 2^53.
 */
export interface Log {
  /** Fails quickly if no broker answers, or if the brokers are too old to keep the promise. */
  connect(): Promise<ClusterInfo>;
  /** Fresh metadata for these topics, or for all but Kafka's own. Missing topics are left out, and never created. */
  describeTopics(names?: readonly string[]): Promise<TopicInfo[]>;
  /** The topic's effective settings, by Kafka's names. */
  topicConfig(name: string): Promise<Record<string, string>>;
  /** Resolves once the topic can be used, also if it existed already. */
  createTopic(spec: TopicSpec): Promise<void>;
  /** One offset per partition, in order. */
  offsets(partitions: readonly TopicPartition[], at: OffsetQuery): Promise<number[]>;
  /** Drops the records below each offset. */
  deleteRecords(positions: readonly Position[]): Promise<void>;
  /** Reads committed records. Concurrent calls share requests, and no call delays another. */
  fetch(request: FetchRequest): Promise<Chunk>;
  /** Takes a new epoch for the id. That fences its earlier holders, and settles the transaction they left open. */
  producer(transactionalId: string, transactionTimeoutMs: number): Promise<LogProducer>;
  group(groupId: string): LogGroup;
  /** Rejects all pending calls with `closed`, and leaves no socket or timer behind. */
  close(): Promise<void>;
}

export interface ClusterInfo {
  readonly id: string;
  readonly brokers: number;
}

export interface TopicPartition {
  readonly topic: string;
  readonly partition: number;
}

export interface Position extends TopicPartition {
  readonly offset: number;
}

export interface TopicInfo {
  readonly name: string;
  /** Changes when the topic is deleted and created again. */
  readonly id: string;
  readonly partitions: number;
}

export interface TopicSpec {
  readonly name: string;
  readonly partitions: number;
  /** The cluster's default, if left out. */
  readonly replicas?: number;
  readonly config?: Readonly<Record<string, string>>;
}

/**
 * `stable` is where a committed reader has to stop, and `end` also counts open transactions. A time gives the first
 * record at or after it, or else `stable`.
 */
export type OffsetQuery = 'earliest' | 'stable' | 'end' | { readonly time: number };

export interface FetchRequest extends Position {
  /** From `TopicInfo`. Another topic under the same name is never read: the call rejects with `topic-changed`. */
  readonly topicId: string;
  /** Of the batch before `offset`, if known. Should the log have been cut back below it, the call rejects with `out-of-range`. */
  readonly leaderEpoch?: number;
  /** If false, answers at once, even with nothing. If true, answers once `nextOffset` or `endOffset` has moved. */
  readonly wait: boolean;
  /** With `wait`: the `endOffset` that the caller knows of already. */
  readonly knownEndOffset?: number;
  /** Aborting rejects the call with `closed`. */
  readonly signal?: AbortSignal;
}

/** About a megabyte of one partition, or one batch if that is larger. */
export interface Chunk {
  /** Committed data only. The first batch may begin below the requested offset. */
  readonly batches: readonly FetchedBatch[];
  /** Where to read on: past the batches, and past any markers and aborted data. */
  readonly nextOffset: number;
  /** Of the batch before `nextOffset`, or -1 if unknown. */
  readonly leaderEpoch: number;
  readonly stableOffset: number;
  readonly endOffset: number;
  /** If there is one, calling it lets the log write over the batches' bytes. Nobody has to. */
  readonly release?: () => void;
}

/** Uncompressed records in Kafka's version 2 encoding, in `bytes` from `start` to `end`, with no batch header. */
export interface RecordBatch {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
  readonly count: number;
  /** What the records' timestamp deltas count from. */
  readonly baseTimestamp: number;
  readonly maxTimestamp: number;
}

/** Its bytes are not written again unless its chunk is released, so records may point into them. */
export interface FetchedBatch extends RecordBatch {
  readonly baseOffset: number;
  /** The broker stamped the batch, so that every record's time is `maxTimestamp`. */
  readonly isAppendTime: boolean;
}

/** The bytes before a batch's records. They count towards `max.message.bytes`. */
export const BATCH_HEADER_BYTES = 61;
