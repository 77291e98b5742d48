import type { Message } from '../app/draft';
import type { RecordHeaders } from '../records/headers';
import type { SourcePartition, StreamRecord } from '../records/stream-record';
import type { Topic } from '../topology/topic';

/**
 * What a task needs of a database, to commit there or to read from there. Every call rejects with an `OutageError` if
 * it is worth making again, in which case it may have had its effect.
 */
export interface External {
  /** Such as `'PostgreSQL'`. */
  readonly system: string;
  readonly name: string;
  /** Forgets how far the topology has come. The app must be stopped. */
  reset(): Promise<void>;
}

export interface StoredPosition extends SourcePartition {
  /** The next offset to write. */
  readonly offset: number;
}

/** One sink of one topology. It keeps its input positions beside its effects. */
export interface ExternalSink extends External {
  /** The most records in a batch, unless one input gives more. */
  readonly batchSize: number;
  /** Holds what a batch publishes. */
  readonly outbox: Outbox;
  positions(): Promise<StoredPosition[]>;
  /** Shuts out the partitions' earlier owners, and gives their offsets. Those that have none get the given ones. */
  claim(owner: string, starts: readonly StoredPosition[]): Promise<number[]>;
  /** Commits the batch and its `to` as one, but only if the positions are its owner's and stand at its `from`. */
  write(batch: SinkBatch): Promise<SinkOutcome>;
}

export interface SinkBatch {
  readonly owner: string;
  readonly from: readonly StoredPosition[];
  readonly to: readonly number[];
  /** There may be none. */
  readonly records: readonly StreamRecord<unknown, unknown>[];
  /** For the outbox. */
  readonly letters: readonly OutboxRecord[];
  /** For what the handler publishes. Throws if the topic would refuse it. */
  readonly encode: (topic: Topic, message: Message<unknown, unknown>) => OutboxRecord;
  /** Aborts when the task has gone. */
  readonly signal: AbortSignal;
}

/** If nothing was written: another owner has the positions, or they stand at these offsets. */
export type SinkOutcome = 'written' | 'taken' | readonly number[];

export interface OutboxRecord {
  readonly topic: string;
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly headers: RecordHeaders;
  readonly timestamp: number;
}

/**
 * Records in a database, as a log. Each gets a rising position, for good, after it has committed. The relay commits its
 * position in the Kafka transaction that publishes the records, as any task does with an offset.
 */
export interface Outbox extends External {
  /** The only ones that it may hold records for. */
  readonly topics: readonly Topic[];
  /** The longest wait between two looks at an empty outbox. */
  readonly pollMs: number;
  /** Ties the outbox to this relay, unless it has one. */
  open(relay: RelayIdentity): Promise<OutboxState>;
  /** Some records at or after the position. */
  read(position: number): Promise<OutboxPage>;
  /** Removes the records below the position. */
  remove(position: number): Promise<void>;
  isEmpty(): Promise<boolean>;
}

export type RelayIdentity = Pick<SourcePartition, 'topic' | 'topicId'>;

export interface OutboxRange {
  /** All below it is published, and may be gone. */
  readonly start: number;
  /** No record has this position or a higher one yet. */
  readonly end: number;
}

export interface OutboxState extends OutboxRange {
  readonly relay: RelayIdentity;
}

/** `end` is read before the records and `start` after them, so that none in between is missed. */
export interface OutboxPage extends OutboxRange {
  readonly records: readonly (OutboxRecord & { readonly position: number })[];
}
