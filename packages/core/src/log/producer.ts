import type { CommittedOffset, Membership } from './group';
import type { RecordBatch, TopicPartition } from './log';

/**
 * One epoch of a transactional id. The first send opens a transaction. After a rejection the producer is spent, and
 * only a new epoch goes on; the one exception is `rebalancing` or `stale-generation` from `sendOffsets`, which may be
 * sent again.
 */
export interface LogProducer {
  /**
   * Appends the batches, in order within a partition, and gives each one's base offset, or -1 if the broker did not
   * say. One call at a time; `sendOffsets` may run beside it. Settles only once none of its requests is in flight.
   */
  produce(batches: readonly OutgoingBatch[]): Promise<number[]>;
  /** Makes the offsets part of the transaction, if the group still has this member in this generation. */
  sendOffsets(groupId: string, membership: Membership, offsets: readonly CommittedOffset[]): Promise<void>;
  /**
   * Ends the transaction, if one is open, and refuses to commit after a failed send. An unanswered request is sent
   * again. A rejection is `outcome-unknown` unless it is certain that nothing was committed.
   */
  end(outcome: 'commit' | 'abort'): Promise<void>;
  /** True after a rejection, and after an unanswered request that could still land in a later transaction. */
  readonly isSpent: boolean;
}

export interface OutgoingBatch extends RecordBatch, TopicPartition {}
