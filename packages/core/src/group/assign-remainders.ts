import type { Pool } from './assign-pools';

/** A pool's remainder: the tasks left over once each candidate has the same number. */
interface Remainder {
  readonly candidates: readonly number[];
  /** Members that have one of these tasks for good. */
  readonly granted: Set<number>;
  /** Members that have one for now. */
  readonly tentative: Set<number>;
  /** Members that can have none, given what is granted. */
  readonly refused: Set<number>;
}

/** How a search came to a member: it would hand a task of `remainder` to `taker`, or just trade totals with it. */
interface Step {
  readonly taker: number;
  readonly remainder?: Remainder;
}

type Trail = Map<number, Step | undefined>;

/**
 * Decides which members get one task more of each pool. It always holds a placement whose totals are as even as they
 * can be, and grants a wish only if it can rearrange the tentative part to fit.
 */
export class Remainders {
  private readonly remainders: Remainder[];
  private readonly remaindersOf: Remainder[][];
  private readonly totals: number[];

  constructor(pools: readonly Pool[], memberCount: number) {
    const totals = (this.totals = new Array<number>(memberCount).fill(0));
    this.remaindersOf = totals.map(() => []);
    for (const pool of pools) for (const member of pool.candidates) totals[member] += evenShare(pool);
    this.remainders = pools.map(({ candidates, tasks }) => {
      const lightest = [...candidates].sort((a, b) => totals[a] - totals[b]).slice(0, tasks.length % candidates.length);
      const remainder: Remainder = { candidates, granted: new Set(), tentative: new Set(lightest), refused: new Set() };
      for (const member of lightest) totals[member]++;
      if (lightest.length > 0) for (const member of candidates) this.remaindersOf[member].push(remainder);
      return remainder;
    });
    while (totals.some((_, member) => this.takeFromHeavier(member)));
  }

  isGranted(pool: number, member: number): boolean {
    return this.remainders[pool].granted.has(member);
  }

  isOpen(pool: number): boolean {
    return this.remainders[pool].tentative.size > 0;
  }

  wish(pool: number, member: number): void {
    const remainder = this.remainders[pool];
    if (!this.isOpen(pool) || remainder.granted.has(member) || remainder.refused.has(member)) return;

    const trail: Trail = new Map();
    for (const giver of remainder.tentative) trail.set(giver, undefined);
    if (!trail.has(member) && this.search(trail, (other) => other === member, remainder) === undefined) {
      for (const other of remainder.candidates) if (!trail.has(other)) remainder.refused.add(other);
      return;
    }
    this.move(remainder, this.follow(trail, member), member);
    remainder.tentative.delete(member);
    remainder.granted.add(member);
  }

  private takeFromHeavier(member: number): boolean {
    const isHeavier = (other: number): boolean => this.totals[other] > this.totals[member] + 1;
    if (!this.totals.some((_, other) => isHeavier(other))) return false;
    const trail: Trail = new Map([[member, undefined]]);
    const giver = this.search(trail, isHeavier);
    if (giver !== undefined) this.follow(trail, giver);
    return giver !== undefined;
  }

  /**
   * Breadth first. Each member on the trail is one task short, and can pass that on by taking a tentative task from
   * another. For the sake of a wish it may also stay short, if a member with one task less gains one in its place.
   */
  private search(trail: Trail, isGoal: (member: number) => boolean, wished?: Remainder): number | undefined {
    const searched = new Set([wished]);
    const tradedTotals = new Set<number>();
    const reaches = (giver: number, taker: number, remainder?: Remainder): boolean => {
      if (trail.has(giver)) return false;
      trail.set(giver, { taker, remainder });
      return isGoal(giver);
    };

    for (const taker of trail.keys()) {
      const total = this.totals[taker];
      if (wished && !tradedTotals.has(total)) {
        tradedTotals.add(total);
        const goal = this.totals.findIndex((otherTotal, other) => otherTotal === total - 1 && reaches(other, taker));
        if (goal >= 0) return goal;
      }
      for (const remainder of this.remaindersOf[taker]) {
        const { tentative, granted } = remainder;
        if (tentative.size === 0 || searched.has(remainder) || tentative.has(taker) || granted.has(taker)) continue;
        searched.add(remainder);
        for (const giver of tentative) if (reaches(giver, taker, remainder)) return giver;
      }
    }
    return undefined;
  }

  /** Carries out the steps that led to a member, and returns the member that they started from. */
  private follow(trail: Trail, member: number): number {
    for (let step = trail.get(member); step; step = trail.get(member)) {
      if (step.remainder) this.move(step.remainder, member, step.taker);
      member = step.taker;
    }
    return member;
  }

  private move({ tentative }: Remainder, giver: number, taker: number): void {
    tentative.delete(giver);
    tentative.add(taker);
    this.totals[giver]--;
    this.totals[taker]++;
  }
}

/** How many of a pool's tasks every candidate gets. */
export function evenShare({ tasks, candidates }: Pool): number {
  return Math.floor(tasks.length / candidates.length);
}
