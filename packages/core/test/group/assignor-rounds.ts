import { expect } from 'vitest';
import type { MemberReport, Share, TaskGroup } from '../../src/group/assignment';
import { assign } from '../../src/group/assignor';
import type { TopicPartition } from '../../src/log';

export const nameOf = ({ topic, partition }: TopicPartition) => `${topic}-${partition}`;

export interface PlayedMember {
  groups: TaskGroup[];
  share: Share;
  generation: number;
  copies: Map<string, MemberReport['copies'][number]>;
}

/** A group whose members do as they are told. Every round checks what must always hold. */
export class PlayedGroup {
  readonly members = new Map<string, PlayedMember>();
  /** Partitions taken from a live owner. */
  revoked: string[] = [];
  private generation = 0;

  constructor(
    readonly counts: Record<string, number>,
    readonly standbys = 0,
  ) {}

  join(id: string, groups: TaskGroup[], copies: PlayedMember['copies'] = new Map()) {
    this.members.set(id, { groups, copies, generation: -1, share: { active: [], warming: [], standby: [] } });
    return this;
  }

  /** Returns what the member leaves on disk. */
  leave(id: string) {
    const { copies } = this.members.get(id)!;
    this.members.delete(id);
    return new Map([...copies].map(([key, copy]) => [key, { ...copy, isCaughtUp: false }]));
  }

  input() {
    const reports = new Map<string, MemberReport>();
    for (const [id, { groups, share, generation, copies }] of this.members) {
      reports.set(id, { groups, generation, owned: share.active, copies: [...copies.values()] });
    }
    return { reports, partitionCounts: new Map(Object.entries(this.counts)), standbys: this.standbys };
  }

  /** `catchesUp` says whether a followed copy gets there before the next round. Returns whether one must follow. */
  round(catchesUp = () => true) {
    const before = this.holders('active');
    const { shares, isHandoverPending } = assign(this.input());
    this.generation++;
    for (const [id, member] of this.members) {
      member.share = shares.get(id)!;
      member.generation = this.generation;
      this.checkShare(member);
      this.updateCopies(member, catchesUp);
    }
    const after = this.holders('active');
    const written = [...this.members.values()].flatMap((member) => [...storesOf(member, member.share.active).keys()]);
    expect(new Set(written).size, 'changelogs with one writer').toBe(written.length);
    expect([...after].filter(([name, [id, other]]) => other ?? (before.get(name)?.[0] ?? id) !== id)).toEqual([]);
    this.revoked.push(...[...before.keys()].filter((name) => !after.has(name)));
    return isHandoverPending;
  }

  /** Returns the number of rounds. */
  settle() {
    let rounds = 1;
    while (this.round()) expect(++rounds).toBeLessThan(10);
    return rounds;
  }

  holders(kind: keyof Share) {
    const holders = new Map<string, string[]>();
    for (const [id, { share }] of this.members) {
      for (const name of share[kind].map(nameOf)) holders.set(name, [...(holders.get(name) ?? []), id]);
    }
    return holders;
  }

  names(id: string, kind: keyof Share = 'active') {
    return this.members.get(id)!.share[kind].map(nameOf).sort();
  }

  /** How many tasks of these groups each member runs. */
  loads(groups: TaskGroup[]) {
    const count = ({ active }: Share, { topics }: TaskGroup) =>
      new Set(active.filter(({ topic }) => topics.includes(topic)).map(({ partition }) => partition)).size;
    return [...this.members.values()].map(({ share }) => groups.reduce((sum, group) => sum + count(share, group), 0));
  }

  private checkShare({ share, groups }: PlayedMember) {
    const all = [...share.active, ...share.warming, ...share.standby].map(nameOf);
    if (new Set(all).size < all.length) expect.fail(`A partition has two roles in ${all.join()}`);
    for (const partitions of [share.active, share.warming, share.standby]) {
      const names = new Set(partitions.map(nameOf));
      for (const { topic, partition } of partitions) {
        const topics = groups.find((group) => group.topics.includes(topic))?.topics;
        const isWhole = topics?.every((t) => names.has(`${t}-${partition}`) === partition < this.counts[t]);
        if (!isWhole) expect.fail(`${topic}-${partition} is unread, or lacks its co-partitions`);
      }
    }
  }

  private updateCopies(member: PlayedMember, catchesUp: () => boolean) {
    const owned = storesOf(member, member.share.active);
    const followed = storesOf(member, [...member.share.warming, ...member.share.standby]);
    for (const [key, copy] of member.copies) {
      if (!followed.has(key)) member.copies.set(key, { ...copy, isCaughtUp: false });
    }
    for (const [key, store] of [...owned, ...followed]) {
      const old = member.copies.get(key);
      const isCaughtUp = owned.has(key) || old?.isCaughtUp === true || catchesUp();
      member.copies.set(key, {
        ...store,
        isCaughtUp,
        offset: isCaughtUp ? this.generation * 100 : (old?.offset ?? 0) + 1,
      });
    }
  }
}

function storesOf({ groups }: PlayedMember, partitions: readonly TopicPartition[]) {
  return new Map(
    partitions.flatMap(({ topic, partition }) =>
      groups
        .filter(({ topics }) => topics.includes(topic))
        .flatMap(({ stores }) => stores.map((store) => [`${store}-${partition}`, { store, partition }] as const)),
    ),
  );
}
