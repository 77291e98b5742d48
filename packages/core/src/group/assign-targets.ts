import type { Pool, Task } from './assign-pools';
import { evenShare, Remainders } from './assign-remainders';

/** A member for each task. */
export type Placement = Map<Task, number>;

/** Reasons to give a member a task that it does not have, best first. */
export const COPY_TESTS: readonly ((task: Task, member: number) => boolean)[] = [
  (task: Task, member: number): boolean => task.copies.get(member)?.isCaughtUp === true,
  (task: Task, member: number): boolean => task.copies.has(member),
];

/**
 * Where each task should end up. The leader remembers nothing between rounds, and yet the answer must not change while
 * a hand-over goes on. So choices are greedy, in order of rank and then in a fixed order: progress only raises the
 * rank of what was chosen (a copy, caught up, owned) or lowers that of what was not, and the same choices win again.
 */
export function chooseTargets(pools: readonly Pool[], homes: Placement, memberCount: number): Placement {
  const remainders = grantRemainders(pools, homes, memberCount);
  const targets: Placement = new Map();
  pools.forEach((pool, index) => {
    const room = new Array<number>(memberCount).fill(0);
    for (const member of pool.candidates) room[member] = evenShare(pool) + Number(remainders.isGranted(index, member));
    fillRoom(pool, room, homes, targets);
  });
  return targets;
}

/** A pool's odd tasks go first to members that have so many already, then to those with so many copies. */
function grantRemainders(pools: readonly Pool[], homes: Placement, memberCount: number): Remainders {
  const remainders = new Remainders(pools, memberCount);
  for (const hasCopy of [() => false, ...COPY_TESTS]) {
    pools.forEach((pool, index) => {
      if (!remainders.isOpen(index)) return;
      const counts = new Array<number>(memberCount).fill(0);
      for (const task of pool.tasks) {
        const home = homes.get(task);
        if (home !== undefined) counts[home]++;
        for (const member of task.copies.keys()) if (member !== home && hasCopy(task, member)) counts[member]++;
      }
      const share = evenShare(pool);
      for (const member of pool.candidates) if (counts[member] > share) remainders.wish(index, member);
    });
  }
  pools.forEach(({ candidates }, index) => {
    for (let i = 0; i < candidates.length && remainders.isOpen(index); i++) remainders.wish(index, candidates[i]);
  });
  return remainders;
}

/** Members below their quota pick among the tasks with no home and those of members above it. The rest stay. */
function fillRoom({ tasks, candidates }: Pool, room: number[], homes: Placement, targets: Placement): void {
  for (const task of tasks) {
    const home = homes.get(task);
    if (home !== undefined) room[home]--;
  }
  for (const fits of [...COPY_TESTS, undefined]) {
    for (const task of tasks) {
      const home = homes.get(task);
      if (targets.has(task) || (home !== undefined && room[home] >= 0) || (fits && task.copies.size === 0)) continue;
      const taker = findInTurn(candidates, task, (member) => room[member] > 0 && (!fits || fits(task, member)));
      if (taker === undefined) continue;
      targets.set(task, taker);
      room[taker]--;
      if (home !== undefined) room[home]++;
    }
  }
  for (const task of tasks) if (!targets.has(task)) targets.set(task, homes.get(task)!);
}

/** Each partition starts at another candidate, so that neighbouring partitions spread out. */
function findInTurn(candidates: readonly number[], task: Task, fits: (member: number) => boolean): number | undefined {
  for (let turn = 0; turn < candidates.length; turn++) {
    const member = candidates[(task.partition + turn) % candidates.length];
    if (fits(member)) return member;
  }
  return undefined;
}
