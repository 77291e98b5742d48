import type { TopicPartition } from '../log';
import { poolsOf, type Pool, type Task } from './assign-pools';
import { chooseStandbys } from './assign-standbys';
import { chooseTargets, type Placement } from './assign-targets';
import type { AssignmentInput, Share } from './assignment';

export interface Assignment {
  /** One for every member, by member id. */
  readonly shares: Map<string, Share>;
  /** Some task is warming up or waits for its release, so another round must follow. */
  readonly isHandoverPending: boolean;
}

/**
 * One round of a cooperative, sticky assignment. A task that leaves a live owner is active nowhere for a round, and a
 * stateful one stays with its owner until the new one has caught up.
 */
export function assign({ reports, partitionCounts, standbys }: AssignmentInput): Assignment {
  const memberIds = [...reports.keys()].sort();
  const pools = poolsOf(
    memberIds.map((id) => reports.get(id)!),
    partitionCounts,
  );
  const { homes, targets } = place(pools, memberIds.length);
  const runners = new Map(
    pools.flatMap((pool) =>
      pool.tasks.map((task) => [task, runnerOf(pool, task, homes.get(task), targets.get(task)!)]),
    ),
  );
  const isInvolved = (task: Task, member: number): boolean =>
    member === targets.get(task) || member === runners.get(task) || task.holders.includes(member);
  const spares = chooseStandbys(pools, standbys, memberIds.length, isInvolved);

  const shares = memberIds.map((): Record<keyof Share, TopicPartition[]> => ({ active: [], warming: [], standby: [] }));
  let isHandoverPending = false;
  for (const pool of pools) {
    const give = (member: number, kind: keyof Share, { partition }: Task): void => {
      const role = pool.roles.get(member)!;
      for (const topic of kind === 'active' ? role.topics : role.statefulTopics) {
        if (partition < (partitionCounts.get(topic) ?? 0)) shares[member][kind].push({ topic, partition });
      }
    };
    for (const task of pool.tasks) {
      const target = targets.get(task)!;
      const runner = runners.get(task);
      if (runner !== undefined) give(runner, 'active', task);
      if (runner !== target) {
        isHandoverPending = true;
        if (!task.holders.includes(target)) give(target, 'warming', task);
      }
      for (const member of spares.get(task) ?? []) give(member, 'standby', task);
    }
  }
  return { shares: new Map(memberIds.map((id, member) => [id, shares[member]])), isHandoverPending };
}

/** A task's home is its owner or, without one, the member with its state. Its target is where it should end up. */
function place(pools: readonly Pool[], memberCount: number): { homes: Placement; targets: Placement } {
  const homes: Placement = new Map();
  const loads = new Array<number>(memberCount).fill(0);
  const settle = (task: Task, member: number): void => {
    homes.set(task, member);
    loads[member]++;
  };
  for (const { tasks } of pools) for (const task of tasks) if (task.holders.length === 1) settle(task, task.holders[0]);

  const targets = chooseTargets(pools, homes, memberCount);
  let isOffTarget = false;
  for (const pool of pools) {
    for (const task of pool.tasks) {
      const keepers = homes.has(task) ? [] : keepersOfBestCopy(pool, task);
      if (keepers.length === 0) continue;
      const target = targets.get(task)!;
      const fitsTarget = keepers.includes(target) || isReady(pool, task, target);
      settle(task, fitsTarget ? target : keepers.sort((a, b) => loads[a] - loads[b])[0]);
      isOffTarget ||= homes.get(task) !== target;
    }
  }
  // The next round will see those homes as owners. Choose as it will, or members would warm up in vain.
  return { homes, targets: isOffTarget ? chooseTargets(pools, homes, memberCount) : targets };
}

function keepersOfBestCopy({ candidates }: Pool, { copies }: Task): number[] {
  const ranked = [...copies]
    .map(([member, { isCaughtUp, offset }]) => ({ member, rank: isCaughtUp ? Infinity : offset }))
    .filter(({ member, rank }) => rank > 0 && candidates.includes(member));
  const best = Math.max(...ranked.map(({ rank }) => rank));
  return ranked.filter(({ rank }) => rank === best).map(({ member }) => member);
}

function isReady({ roles }: Pool, task: Task, member: number): boolean {
  return roles.get(member)!.stores.length === 0 || task.copies.get(member)?.isCaughtUp === true;
}

/** Who processes the task in this round: nobody, while another member has yet to release it. */
function runnerOf(pool: Pool, task: Task, home: number | undefined, target: number): number | undefined {
  const runner = home !== undefined && pool.roles.has(home) && !isReady(pool, task, target) ? home : target;
  return task.holders.every((holder) => holder === runner) ? runner : undefined;
}
