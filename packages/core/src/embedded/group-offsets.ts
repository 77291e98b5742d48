import type { CommittedOffset, TopicPartition } from '../log';
import type { Cancel } from '../time/clock';
import { Changes } from './changes';
import type { Outcome } from './partition';
import type { Participant } from './transaction-coordinator';

interface Written {
  readonly offset: CommittedOffset;
  readonly order: number;
}

type Found = (CommittedOffset | undefined)[];

/** One group's committed offsets, and those that wait for their transaction's marker. */
export class GroupOffsets implements Participant {
  readonly topic = '__consumer_offsets';
  readonly partition = 0;
  private readonly committed = new Map<string, Written>();
  /** By producer id. */
  private readonly pending = new Map<number, Map<string, Written>>();
  private readonly changes = new Changes();
  private writes = 0;

  stage(producerId: number, offsets: readonly CommittedOffset[]): void {
    const staged = this.pending.get(producerId) ?? new Map<string, Written>();
    this.pending.set(producerId, staged);
    for (const { topic, partition, offset, leaderEpoch, metadata } of offsets) {
      const copy = { topic, partition, offset, leaderEpoch, metadata };
      staged.set(keyOf(copy), { offset: copy, order: this.writes++ });
    }
  }

  writeMarker(producerId: number, outcome: Outcome): void {
    const staged = this.pending.get(producerId);
    this.pending.delete(producerId);
    for (const [key, written] of (outcome === 'commit' && staged) || []) {
      // Of two transactions, the one that sent its offset last wins, whichever ends last.
      if (written.order > (this.committed.get(key)?.order ?? -1)) this.committed.set(key, written);
    }
    this.changes.announce();
  }

  /** Whatever is pending. */
  current(partitions: readonly TopicPartition[]): Found {
    return partitions.map((partition) => this.committed.get(keyOf(partition))?.offset);
  }

  stable(partitions: readonly TopicPartition[], onAbandoned: (release: Cancel) => void): Found | Promise<Found> {
    const keys = partitions.map(keyOf);
    const isPending = (): boolean => [...this.pending.values()].some((staged) => keys.some((key) => staged.has(key)));
    return this.changes.until(() => (isPending() ? undefined : this.current(partitions)), onAbandoned);
  }

  /** Those of one topic, or all. */
  forget(topic?: string): void {
    for (const offsets of [this.committed, ...this.pending.values()]) {
      for (const [key, { offset }] of offsets) if (topic === undefined || offset.topic === topic) offsets.delete(key);
    }
    this.changes.announce();
  }
}

function keyOf({ topic, partition }: TopicPartition): string {
  return `${partition} ${topic}`;
}
