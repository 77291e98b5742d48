import type { Pool, Task } from './assign-pools';
import { COPY_TESTS } from './assign-targets';

/** Keeps spare copies where they are, up to an even share per member, and puts new ones where there are fewest. */
export function chooseStandbys(
  pools: readonly Pool[],
  wanted: number,
  memberCount: number,
  isInvolved: (task: Task, member: number) => boolean,
): Map<Task, number[]> {
  const standbys = new Map<Task, number[]>();
  if (wanted === 0) return standbys;
  const totals = new Array<number>(memberCount).fill(0);

  const plans = pools.map(({ tasks, candidates, roles }) => {
    const keepers = candidates.filter((member) => roles.get(member)!.stores.length > 0);
    const room = new Array<number>(memberCount).fill(0);
    for (const member of keepers) room[member] = Math.ceil((tasks.length * wanted) / keepers.length);
    for (const task of tasks) standbys.set(task, []);
    return { tasks, keepers, room };
  });
  const canAdd = (task: Task, member: number): boolean => {
    const chosen = standbys.get(task)!;
    return chosen.length < wanted && !chosen.includes(member) && !isInvolved(task, member);
  };
  const add = (task: Task, member: number, room: number[]): void => {
    standbys.get(task)!.push(member);
    room[member]--;
    totals[member]++;
  };

  for (const hasCopy of COPY_TESTS) {
    for (const { tasks, room } of plans) {
      for (const task of tasks) {
        for (const member of task.copies.keys()) {
          if (room[member] > 0 && hasCopy(task, member) && canAdd(task, member)) add(task, member, room);
        }
      }
    }
  }

  for (const { tasks, keepers, room } of plans) {
    const isBetter = (a: number, b: number): boolean =>
      room[a] === room[b] ? totals[a] < totals[b] : room[a] > room[b];
    for (const task of tasks) {
      while (standbys.get(task)!.length < wanted) {
        let best: number | undefined;
        for (const member of keepers) {
          if ((best === undefined || isBetter(member, best)) && canAdd(task, member)) best = member;
        }
        if (best === undefined) break;
        add(task, best, room);
      }
    }
  }
  return standbys;
}
