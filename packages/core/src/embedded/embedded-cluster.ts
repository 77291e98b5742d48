import { randomUUID } from 'node:crypto';
import type { CommittedOffset, OffsetQuery, Position, TopicInfo, TopicPartition, TopicSpec } from '../log';
import { batchesOf, type RawRecord, type RawRecordInit, rawRecordsOf } from '../records/raw-record';
import { type Clock, systemClock } from '../time/clock';
import { ScopedClock } from '../time/scoped-clock';
import { Broker } from './broker';
import { compact } from './compaction';
import { Connection } from './connection';
import { EmbeddedLog } from './embedded-log';
import type { Faults } from './faults';
import type { GroupState } from './group-coordinator';

export interface EmbeddedClusterOptions {
  readonly clock?: Clock;
  /** Topic ids derive from it. It is random by default, so that state from another run is never taken for this one's. */
  readonly id?: string;
  readonly faults?: Faults;
  /** For the timeouts of groups alone. By default, `clock`. */
  readonly sessionClock?: Clock;
}

export interface EmbeddedClientOptions {
  /** Tells the client's requests apart in `faults`. */
  readonly name?: string;
  /** Replies come through it, so a paused clock holds them. By default, the cluster's. */
  readonly clock?: Clock;
}

export interface GroupDescription {
  readonly state: GroupState;
  readonly generation: number;
  readonly members: { memberId: string; instanceId?: string; partitions: readonly TopicPartition[] }[];
}

/** Kafka as far as a `Log` shows it, in this process's memory. Its own methods act at once, and meet no faults. */
export class EmbeddedCluster {
  private readonly clock: Clock;
  private readonly brokerClock: ScopedClock;
  private readonly broker: Broker;
  private clients = 0;

  constructor({ clock = systemClock, id = randomUUID(), faults = {}, sessionClock }: EmbeddedClusterOptions = {}) {
    this.clock = clock;
    this.brokerClock = new ScopedClock(clock);
    this.broker = new Broker(id, this.brokerClock, faults, sessionClock);
  }

  client({ name = `client-${++this.clients}`, clock = this.clock }: EmbeddedClientOptions = {}): EmbeddedLog {
    return new EmbeddedLog(this.broker, new Connection(this.broker, clock, name));
  }

  /** Replaces the faults for all that is sent from now on. */
  setFaults(faults: Faults): void {
    this.broker.faults = faults;
  }

  /** Stops the timers of sessions and transactions, which on the system clock keep the process alive. */
  close(): void {
    this.brokerClock.cut();
  }

  describeTopics(names?: readonly string[]): TopicInfo[] {
    return this.broker.topics.describe(names);
  }

  createTopic(spec: TopicSpec): void {
    this.broker.topics.create(spec);
  }

  /** Every group's offsets for it go too. */
  deleteTopic(name: string): void {
    this.broker.topics.delete(name);
    for (const group of this.broker.groups.values()) group.offsets.forget(name);
  }

  /** Raises the number of partitions to `total`. */
  addPartitions(name: string, total: number): void {
    this.broker.topics.grow(name, total);
  }

  /** Drops the records below the offset, as retention does. */
  deleteRecords(position: Position): void {
    this.broker.topics.partition(position).deleteBefore(position.offset);
  }

  /** Keeps each key's last record. Tombstones stay unless `dropTombstones` is set, as they do for a day on Kafka. */
  compact(name: string, { dropTombstones = false } = {}): void {
    for (const partition of this.broker.topics.get(name).partitions) compact(partition, dropTombstones);
  }

  expireOffsets(groupId: string): void {
    this.broker.group(groupId).offsets.forget();
  }

  /** Forgets every transactional id that has no open transaction. */
  expireTransactionalIds(): void {
    this.broker.transactions.expireIds();
  }

  /** Writes outside any transaction, and gives the first record's offset. */
  append(to: TopicPartition, records: Iterable<RawRecordInit>): number {
    const { topics } = this.broker;
    const partition = topics.partition(to);
    const maxBatchBytes = Number(topics.get(to.topic).config['max.message.bytes']);
    const firstOffset = partition.endOffset;
    const batches = batchesOf(to, records, maxBatchBytes).map((batch) => topics.admit(batch));
    for (const batch of batches) partition.append(batch);
    return firstOffset;
  }

  /** All that a committed reader gets. */
  read(from: TopicPartition & { readonly offset?: number }): RawRecord[] {
    const partition = this.broker.topics.partition(from);
    const offset = from.offset ?? partition.startOffset;
    return rawRecordsOf(partition.read(offset, Infinity, Infinity), offset);
  }

  offset(of: TopicPartition, at: OffsetQuery): number {
    return this.broker.topics.partition(of).offsetAt(at);
  }

  /** Does not wait for open transactions. */
  committedOffsets(groupId: string, partitions: readonly TopicPartition[]): (CommittedOffset | undefined)[] {
    return this.broker.group(groupId).offsets.current(partitions);
  }

  describeGroup(groupId: string): GroupDescription {
    const { state, generation, members } = this.broker.group(groupId);
    return {
      state,
      generation,
      members: [...members.values()].map(({ id, request, assignment }) => ({
        memberId: id,
        instanceId: request.instanceId,
        partitions: assignment.partitions,
      })),
    };
  }
}
