import { messageOf } from '@rxactly/core/errors';
import {
  type CommittedOffset,
  isLogError,
  LogError,
  type LogProducer,
  type Membership,
  type OutgoingBatch,
} from '@rxactly/core/log/index';
import { compress, type Compression } from '../batches/compress';
import { roundsOf } from '../batches/rounds';
import { type ProducerEpoch, sequenceAfter, writeBatch } from '../batches/write-batch';
import type { Broker } from '../cluster/broker';
import type { Cluster } from '../cluster/cluster';
import { Coordinator, isBusy } from '../cluster/coordinator';
import type { Leaders } from '../cluster/leaders';
import { OffsetSender } from './offset-sender';
import { check, checkPartitions, closedError, Code, ConnectionError, type Purpose } from '../protocol/errors';
import { AddOffsetsToTxn, AddPartitionsToTxn, EndTxn, InitProducerId, Produce } from '../protocol/messages';
import { distinct, keyOf } from '../protocol/partitions';
import { mayStillLand } from './stray';

const ALL_REPLICAS = -1;

interface Identity extends ProducerEpoch {
  readonly transactionalId: string;
  readonly timeoutMs: number;
}

/** What the coordinator has been told of the open transaction. */
interface Transaction {
  /** Set before the first request, since even one that fails may have opened it. */
  isOpen: boolean;
  readonly partitions: Set<string>;
  readonly groups: Set<string>;
  /** By group: why its offsets were turned down, until they are sent again with success. */
  readonly refusedOffsets: Map<string, unknown>;
}

const newTransaction = (): Transaction => ({
  isOpen: false,
  partitions: new Set(),
  groups: new Set(),
  refusedOffsets: new Map(),
});

export async function openProducer(
  cluster: Cluster,
  leaders: Leaders,
  transactionalId: string,
  timeoutMs: number,
  compression: Compression,
): Promise<LogProducer> {
  const coordinator = new Coordinator(cluster, { transactionalId });
  const { producerId, producerEpoch } = await coordinator.run(async (broker) => {
    const response = await broker.send(InitProducerId, {
      transactionalId,
      timeoutMs,
      producerId: -1,
      producerEpoch: -1,
    });
    check(response.code, { action: `take over transactional id "${transactionalId}"`, transactionalId });
    return response;
  });
  const identity = { transactionalId, timeoutMs, producerId, producerEpoch };
  return new KafkaProducer(cluster, leaders, coordinator, identity, compression);
}

/** One epoch, in transaction protocol 1. */
class KafkaProducer implements LogProducer {
  private transaction = newTransaction();
  private readonly sequences = new Map<string, number>();
  private readonly topicIds = new Map<string, string>();
  private readonly offsetSenders = new Map<string, OffsetSender>();
  private readonly sends = new Set<Promise<unknown>>();
  private lastAddition: Promise<unknown> = Promise.resolve();
  private isProducing = false;
  private isEnding = false;
  /** The first rejection. Nothing but an abort follows it. */
  private failure: unknown;
  /** A request went unanswered and may yet land. This transaction can finish, but no other may begin. */
  private hasStray = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly leaders: Leaders,
    private readonly coordinator: Coordinator,
    private readonly identity: Identity,
    private readonly compression: Compression,
  ) {}

  get isSpent(): boolean {
    return this.hasStray || this.failure !== undefined;
  }

  produce(batches: readonly OutgoingBatch[]): Promise<number[]> {
    return this.track(async () => {
      if (this.isProducing) throw new LogError('unexpected', 'produce() was called before the last call had settled.');
      this.isProducing = true;
      try {
        const packed = this.compression === 'none' ? batches : await this.compressAll(batches);
        await this.addPartitions(batches);
        const offsets = new Array<number>(batches.length);
        for (const round of roundsOf(packed)) {
          const written = await this.write(round.map((index) => packed[index]));
          round.forEach((index, place) => (offsets[index] = written[place]));
        }
        return offsets;
      } finally {
        this.isProducing = false;
      }
    });
  }

  async sendOffsets(groupId: string, membership: Membership, offsets: readonly CommittedOffset[]): Promise<void> {
    const refusal = await this.track(async () => {
      if (membership.generation < 0 || membership.memberId === '') {
        throw new LogError(
          'unknown-member',
          `Offsets for group "${groupId}" need a member of it, or nothing would fence them.`,
        );
      }
      if (offsets.length === 0) return undefined;
      try {
        await this.addGroup(groupId);
        await this.watch(this.offsetSender(groupId).send(this.transaction, membership, offsets));
        this.transaction.refusedOffsets.delete(groupId);
        return undefined;
      } catch (error) {
        if (!isLogError(error, 'rebalancing', 'stale-generation')) throw error;
        this.transaction.refusedOffsets.set(groupId, error);
        return error;
      }
    });
    if (refusal) throw refusal;
  }

  async end(outcome: 'commit' | 'abort'): Promise<void> {
    if (this.isEnding) throw new LogError('unexpected', 'end() was called before the last call had settled.');
    this.isEnding = true;
    try {
      if (this.sends.size > 0) await Promise.allSettled(this.sends);
      const [refusal] = this.transaction.refusedOffsets.values();
      // A commit that may have happened is the coordinator's to settle, and is never turned into an abort.
      if (isLogError(this.failure, 'outcome-unknown')) throw this.failure;
      if (outcome === 'commit' && (this.failure ?? refusal)) throw this.spentError(this.failure ?? refusal);
      if (this.transaction.isOpen) await (outcome === 'commit' ? this.commit() : this.abort());
      this.transaction = newTransaction();
    } catch (error) {
      this.failure ??= error;
      throw error;
    } finally {
      this.isEnding = false;
    }
  }

  private async track<T>(send: () => Promise<T>): Promise<T> {
    if (this.failure || (this.hasStray && !this.transaction.isOpen)) throw this.spentError(this.failure);
    if (this.isEnding)
      throw (this.failure = new LogError('unexpected', 'A send began while its transaction was ending.'));
    const sending = send().catch((error: unknown) => {
      this.failure ??= error;
      throw error;
    });
    this.sends.add(sending);
    try {
      return await sending;
    } finally {
      this.sends.delete(sending);
    }
  }

  private compressAll(batches: readonly OutgoingBatch[]): Promise<OutgoingBatch[]> {
    return Promise.all(batches.map((batch) => compress(batch, this.compression)));
  }

  private async addPartitions(batches: readonly OutgoingBatch[]): Promise<void> {
    const added = this.transaction.partitions;
    const partitions = distinct(batches).filter((batch) => !added.has(keyOf(batch)));
    if (partitions.length === 0) return;
    await this.add(async (broker) => {
      // The coordinator cannot tell a missing topic from one that it has not heard of yet.
      await Promise.all(partitions.map((batch) => this.pinTopic(batch)));
      const response = await broker.send(AddPartitionsToTxn, { ...this.identity, partitions });
      if (response.partitions.some(({ code }) => code === Code.unknownTopicOrPartition)) {
        for (const { topic } of partitions) this.leaders.forget(topic);
      }
      checkPartitions(partitions, response.partitions, this.purpose('write', { needs: 'Write' }));
    });
    for (const partition of partitions) added.add(keyOf(partition));
  }

  /** Sequence numbers belong to the topic as it was at the first write, so no other of that name is written to. */
  private async pinTopic({ topic, partition }: OutgoingBatch): Promise<void> {
    const { topicId } = await this.leaders.route({ topic, partition, topicId: this.topicIds.get(topic) });
    this.topicIds.set(topic, topicId);
  }

  private async addGroup(groupId: string): Promise<void> {
    if (this.transaction.groups.has(groupId)) return;
    await this.add(async (broker) => {
      const { code } = await broker.send(AddOffsetsToTxn, { ...this.identity, groupId });
      check(code, this.purpose('add offsets', { groupId }));
    });
    this.transaction.groups.add(groupId);
  }

  /** One at a time: the coordinator would turn the second away while it writes the first. */
  private add(attempt: (broker: Broker) => Promise<void>): Promise<void> {
    this.transaction.isOpen = true;
    const adding = this.lastAddition.then(() => this.transact(attempt));
    this.lastAddition = adding;
    return adding;
  }

  /** One batch per partition. A retry sends the same bytes, so the broker can tell that it has them already. */
  private async write(batches: readonly OutgoingBatch[]): Promise<number[]> {
    const { transactionalId } = this.identity;
    const items = batches.map((batch) => {
      const { topic, partition } = batch;
      const sequence = this.sequences.get(keyOf(batch)) ?? 0;
      this.sequences.set(keyOf(batch), sequenceAfter(sequence, batch.count));
      return {
        topic,
        partition,
        topicId: this.topicIds.get(topic),
        records: writeBatch(batch, this.identity, sequence),
      };
    });
    const answers = await this.leaders.each(
      items,
      this.purpose('write', { needs: 'Write' }),
      async (broker, partitions) => {
        const body = { transactionalId, acks: ALL_REPLICAS, timeoutMs: this.cluster.brokerWaitMs, partitions };
        return (await this.watch(broker.send(Produce, body))).partitions.map((answer) =>
          answer.code === Code.duplicateSequence
            ? { ...answer, code: Code.none, baseOffset: -1 }
            : { ...answer, message: answer.recordErrors[0]?.message ?? answer.message },
        );
      },
    );
    return answers.map((answer) => answer.baseOffset);
  }

  private offsetSender(groupId: string): OffsetSender {
    if (!this.offsetSenders.has(groupId))
      this.offsetSenders.set(groupId, new OffsetSender(this.cluster, this.identity, groupId));
    return this.offsetSenders.get(groupId)!;
  }

  private async commit(): Promise<void> {
    if (this.cluster.isClosed) throw closedError();
    let mayHaveCommitted = false;
    try {
      await this.transact(async (broker) => {
        try {
          const { code } = await broker.send(EndTxn, { ...this.identity, commit: true });
          check(code, this.purpose('commit'));
        } catch (error) {
          // A coordinator that fails or moves may have written the decision first.
          const wasNotSent = error instanceof ConnectionError && !error.wasSent;
          if (!wasNotSent && !isBusy(error) && !isLogError(error, 'fenced', 'denied')) mayHaveCommitted = true;
          throw error;
        }
      });
    } catch (error) {
      if (!mayHaveCommitted) throw error;
      const message = `The transaction of "${this.identity.transactionalId}" may or may not have committed. ${messageOf(error)}`;
      throw new LogError('outcome-unknown', message, { cause: error });
    }
  }

  private async abort(): Promise<void> {
    // Asking for the next epoch aborts too, with markers that shut out a stray write. Plain markers would let it in.
    const needsNewEpoch = this.hasStray;
    await this.transact(async (broker) => {
      const { code } = needsNewEpoch
        ? await broker.send(InitProducerId, this.identity)
        : await broker.send(EndTxn, { ...this.identity, commit: false });
      try {
        check(code, this.purpose('abort'));
      } catch (error) {
        // After a failure, it may never have opened, or have been aborted already.
        if (!isLogError(error, 'fenced') || !(this.failure || needsNewEpoch)) throw error;
      }
    });
  }

  private transact(attempt: (broker: Broker) => Promise<void>): Promise<void> {
    return this.coordinator.run((broker) => this.watch(attempt(broker)));
  }

  private async watch<T>(attempt: Promise<T>): Promise<T> {
    try {
      return await attempt;
    } catch (error) {
      if (mayStillLand(error)) this.hasStray = true;
      throw error;
    }
  }

  private spentError(cause: unknown): LogError {
    const why = cause ? `an earlier failure: ${messageOf(cause)}` : 'a request that went unanswered.';
    // This refusal is itself certain, whatever became of the earlier call.
    const kind = cause instanceof LogError && cause.kind !== 'outcome-unknown' ? cause.kind : 'fenced';
    return new LogError(kind, `The producer "${this.identity.transactionalId}" needs a new epoch after ${why}`, {
      cause,
    });
  }

  private purpose(verb: string, more?: Partial<Purpose>): Purpose {
    const { transactionalId } = this.identity;
    return { action: `${verb} in the transaction of "${transactionalId}"`, transactionalId, ...more };
  }
}
