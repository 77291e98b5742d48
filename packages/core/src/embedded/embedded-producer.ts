import { messageOf } from '../errors';
import { type CommittedOffset, isLogError, LogError, type LogProducer } from '../log';
import type { Membership, OutgoingBatch } from '../log';
import type { Broker } from './broker';
import type { Connection, Handler } from './connection';
import type { RequestKind } from './faults';
import type { Outcome } from './partition';
import type { ProducerIdentity } from './transaction-coordinator';

/** Kafka's default `offset.metadata.max.bytes`. */
const LONGEST_METADATA = 4096;

/**
 * Sends the same requests as a producer on Kafka, so that each of them can fail by itself. After an unanswered one it
 * lets a caller who ignores `isSpent` go on, so that tests see the harm.
 */
export class EmbeddedProducer implements LogProducer {
  private readonly sequences = new Map<string, number>();
  /** The partitions and groups of the open transaction. */
  private readonly added = new Set<string>();
  private failure: unknown;
  private refusedOffsets: unknown;
  private unanswered = 0;

  constructor(
    private readonly broker: Broker,
    private readonly connection: Connection,
    private readonly identity: ProducerIdentity,
  ) {}

  get isSpent(): boolean {
    return this.failure !== undefined || this.unanswered > 0;
  }

  produce(outgoing: readonly OutgoingBatch[]): Promise<number[]> {
    return this.unlessFailed(async () => {
      const { topics, transactions } = this.broker;
      const batches = outgoing.map(copyOf);
      const queues = new Map<string, number[]>();
      batches.forEach((batch, index) => queues.get(keyOf(batch))?.push(index) ?? queues.set(keyOf(batch), [index]));

      const fresh = [...queues].filter(([key]) => !this.added.has(key)).map(([, [first]]) => batches[first]);
      if (fresh.length > 0) {
        for (const batch of fresh) this.added.add(keyOf(batch));
        await this.call('AddPartitionsToTxn', () =>
          transactions.add(
            this.identity,
            fresh.map((batch) => topics.partition(batch)),
          ),
        );
      }
      const offsets: number[] = [];
      const sends = [...queues.values()].map(async (queue) => {
        for (const index of queue) offsets[index] = await this.append(batches[index]);
      });
      for (const send of await Promise.allSettled(sends)) if (send.status === 'rejected') throw send.reason;
      return offsets;
    });
  }

  async sendOffsets(groupId: string, membership: Membership, offsets: readonly CommittedOffset[]): Promise<void> {
    const group = this.broker.group(groupId);
    const { topics, transactions } = this.broker;
    await this.unlessFailed(async () => {
      if (offsets.length === 0) return;
      if (!this.added.has(`group ${groupId}`)) {
        this.added.add(`group ${groupId}`);
        await this.call('AddOffsetsToTxn', () => transactions.add(this.identity, [group.offsets]));
      }
      try {
        await this.call('TxnOffsetCommit', () => {
          transactions.verify(this.identity, group.offsets);
          group.checkCommit(membership);
          for (const offset of offsets) {
            const partition = topics.partition(offset);
            if (offset.metadata.length > LONGEST_METADATA) throw partition.error('unusable', 'got long metadata', 12);
          }
          group.offsets.stage(this.identity.producerId, offsets);
        });
        this.refusedOffsets = undefined;
      } catch (error) {
        if (!isLogError(error, 'rebalancing', 'stale-generation')) throw error;
        this.refusedOffsets = error;
      }
    });
    if (this.refusedOffsets) throw this.refusedOffsets;
  }

  async end(outcome: Outcome): Promise<void> {
    const failedSend = this.failure ?? this.refusedOffsets;
    if (outcome === 'commit' && failedSend) throw (this.failure = spent(failedSend));
    if (this.added.size === 0) return;
    const wasSpent = this.isSpent;
    const unansweredBefore = this.unanswered;
    try {
      await this.call('EndTxn', () => this.broker.transactions.end(this.identity, outcome));
      this.added.clear();
      this.refusedOffsets = undefined;
    } catch (error) {
      // After a failure, it may never have opened, or have been aborted already.
      if (outcome === 'abort' && wasSpent && isLogError(error, 'fenced')) return this.added.clear();
      this.failure ??= error;
      const mayHaveLanded = this.unanswered > unansweredBefore || isLogError(error, 'closed');
      if (outcome === 'abort' || !mayHaveLanded) throw error;
      this.added.clear();
      throw new LogError('outcome-unknown', `A commit got no clear answer: ${messageOf(error)}`, { cause: error });
    }
  }

  private append(batch: OutgoingBatch): Promise<number> {
    const { topics, transactions } = this.broker;
    const sequence = this.sequences.get(keyOf(batch)) ?? 0;
    this.sequences.set(keyOf(batch), sequence + batch.count);
    return this.call('Produce', () => {
      const partition = topics.partition(batch);
      if (!partition.isOpenFor(this.identity)) transactions.verify(this.identity, partition);
      return partition.appendInTransaction(topics.admit(batch), this.identity, sequence);
    });
  }

  private call<T>(kind: RequestKind, handler: Handler<T>): Promise<T> {
    // Offsets have no sequence number by which a broker could tell a second copy.
    const isSentOnce = kind === 'TxnOffsetCommit';
    return this.connection.call(kind, handler, { onUnanswered: () => this.unanswered++, isSentOnce });
  }

  private async unlessFailed<T>(send: () => Promise<T>): Promise<T> {
    if (this.failure) throw spent(this.failure);
    try {
      return await send();
    } catch (error) {
      this.failure ??= error;
      throw error;
    }
  }
}

function spent(cause: unknown): LogError {
  const kind = cause instanceof LogError && cause.kind !== 'outcome-unknown' ? cause.kind : 'fenced';
  return new LogError(kind, `The producer cannot go on after a failed request: ${messageOf(cause)}`, { cause });
}

function keyOf({ topic, partition }: OutgoingBatch): string {
  return `${partition} ${topic}`;
}

/** The caller may reuse its buffer, while the log keeps the bytes for good. */
function copyOf(batch: OutgoingBatch): OutgoingBatch {
  const bytes = Buffer.from(batch.bytes.subarray(batch.start, batch.end));
  return { ...batch, bytes, start: 0, end: bytes.length };
}
