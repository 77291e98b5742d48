import { LogError, type TopicPartition } from '../log';
import type { Cancel } from '../time/clock';
import { Changes } from './changes';
import type { Network } from './connection';
import type { Outcome, ProducerEpoch } from './partition';

/** Kafka's default `transaction.max.timeout.ms`. */
const LONGEST_TIMEOUT_MS = 900_000;

/** A partition, or a group's offsets. */
export interface Participant extends TopicPartition {
  writeMarker(producerId: number, outcome: Outcome): void;
}

export interface ProducerIdentity extends ProducerEpoch {
  readonly transactionalId: string;
}

interface Transaction {
  readonly producerId: number;
  epoch: number;
  timeoutMs: number;
  state: 'empty' | 'ongoing' | 'writing-markers' | 'complete';
  outcome?: Outcome;
  readonly participants: Set<Participant>;
  cancelTimeout?: Cancel;
}

/**
 * Transaction protocol 1: the epoch stays the same from one transaction to the next, so a late request can land in a
 * later one. Where a broker answers CONCURRENT_TRANSACTIONS until the markers are written, a request here waits.
 */
export class TransactionCoordinator {
  private readonly byId = new Map<string, Transaction>();
  private readonly changes = new Changes();
  private producerIds = 0;

  constructor(private readonly network: Network) {}

  initProducer(transactionalId: string, timeoutMs: number): ProducerIdentity | Promise<ProducerIdentity> {
    if (!(timeoutMs > 0 && timeoutMs <= LONGEST_TIMEOUT_MS)) {
      throw new LogError('unusable', `A transaction timeout must be from 1 to ${LONGEST_TIMEOUT_MS} ms.`, { code: 50 });
    }
    return this.changes.until(() => {
      const transaction = this.byId.get(transactionalId) ?? this.create(transactionalId);
      if (transaction.state === 'ongoing') this.fence(transaction);
      if (transaction.state === 'writing-markers') return undefined;
      Object.assign(transaction, { state: 'empty', outcome: undefined, timeoutMs });
      return { transactionalId, producerId: transaction.producerId, epoch: ++transaction.epoch };
    });
  }

  add(producer: ProducerIdentity, participants: readonly Participant[]): true | Promise<true> {
    return this.whenMarkersAreWritten(producer, (transaction) => {
      for (const participant of participants) transaction.participants.add(participant);
      if (transaction.state === 'ongoing') return;
      transaction.state = 'ongoing';
      transaction.cancelTimeout = this.network.clock.after(transaction.timeoutMs, () => this.fence(transaction));
    });
  }

  /** Answers once the outcome is decided, which is before the markers are written. */
  end(producer: ProducerIdentity, outcome: Outcome): true | Promise<true> {
    return this.whenMarkersAreWritten(producer, (transaction) => {
      if (transaction.state === 'ongoing') this.finish(transaction, outcome);
      else if (transaction.outcome !== outcome) throw refusal(producer, `has no open transaction to ${outcome}`, 48);
    });
  }

  /** What a broker asks before a transaction's first write to a partition, from Kafka 3.6 on. */
  verify(producer: ProducerIdentity, participant: Participant): void {
    const { state, participants } = this.current(producer);
    if (state !== 'ongoing' || !participants.has(participant)) throw refusal(producer, 'has no open transaction', 48);
  }

  /** Forgets every id that has no transaction under way, as a broker does after a quiet week. */
  expireIds(): void {
    for (const [id, { state }] of this.byId) if (state === 'empty' || state === 'complete') this.byId.delete(id);
  }

  private create(transactionalId: string): Transaction {
    const producerId = this.producerIds++;
    const transaction: Transaction = { producerId, epoch: -1, timeoutMs: 0, state: 'empty', participants: new Set() };
    this.byId.set(transactionalId, transaction);
    return transaction;
  }

  private current(producer: ProducerIdentity): Transaction {
    const transaction = this.byId.get(producer.transactionalId);
    if (transaction?.producerId !== producer.producerId) throw refusal(producer, 'has expired', 49);
    if (transaction.epoch !== producer.epoch) throw refusal(producer, 'was taken over, or its time ran out', 90);
    return transaction;
  }

  private whenMarkersAreWritten(producer: ProducerIdentity, act: (current: Transaction) => void): true | Promise<true> {
    return this.changes.until(() => {
      const transaction = this.current(producer);
      if (transaction.state === 'writing-markers') return undefined;
      act(transaction);
      return true;
    });
  }

  private fence(transaction: Transaction): void {
    transaction.epoch++;
    this.finish(transaction, 'abort');
  }

  private finish(transaction: Transaction, outcome: Outcome): void {
    const { clock, faults } = this.network;
    const { participants, producerId } = transaction;
    transaction.cancelTimeout?.();
    transaction.state = 'writing-markers';
    transaction.outcome = outcome;
    const write = (participant: Participant): void => {
      participant.writeMarker(producerId, outcome);
      participants.delete(participant);
      if (participants.size > 0) return;
      transaction.state = 'complete';
      this.changes.announce();
    };
    for (const participant of [...participants]) {
      const delayMs = faults.markerDelayMs?.(participant);
      if (delayMs) clock.after(delayMs, () => write(participant));
      else write(participant);
    }
  }
}

function refusal({ transactionalId }: ProducerIdentity, what: string, code: number): LogError {
  return new LogError('fenced', `Transactional id "${transactionalId}" ${what}.`, { code });
}
