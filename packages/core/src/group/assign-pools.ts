import { familiesOf, type Family, type Role } from './assign-families';
import type { MemberReport } from './assignment';

/** One member's local state of a task, over all the stores that it keeps for it. */
export interface Copy {
  offset: number;
  isCaughtUp: boolean;
}

/** Members appear as their index in the sorted list of member ids. */
export interface Task {
  readonly partition: number;
  /** Who has not released it. Several, where members group its topics differently or claim it in one generation. */
  readonly holders: number[];
  readonly copies: Map<number, Copy>;
}

/** Tasks of one family that have the same candidates, and are spread evenly over them. */
export interface Pool {
  readonly roles: ReadonlyMap<number, Role>;
  /** In order, and never empty. */
  readonly candidates: readonly number[];
  readonly tasks: Task[];
}

export function poolsOf(reports: readonly MemberReport[], partitionCounts: ReadonlyMap<string, number>): Pool[] {
  const tasksOfTopic = new Map<string, Task[]>();
  const pools = familiesOf(reports).flatMap((family) => {
    const familyPools = splitIntoPools(family, partitionCounts);
    const tasks = familyPools.flatMap((pool) => pool.tasks);
    for (const topic of family.topics) tasksOfTopic.set(topic, tasks);
    return familyPools;
  });
  addHolders(reports, tasksOfTopic);
  reports.forEach((report, member) => addCopies(report, member, tasksOfTopic));
  return pools;
}

function splitIntoPools({ topics, roles }: Family, partitionCounts: ReadonlyMap<string, number>): Pool[] {
  const countOf = (topic: string): number => partitionCounts.get(topic) ?? 0;
  const pools: Pool[] = [];
  let partition = 0;
  for (const end of [...new Set(topics.map(countOf))].sort((a, b) => a - b)) {
    if (end === 0) continue;
    const candidates = widestReaders(roles, new Set(topics.filter((topic) => countOf(topic) >= end)));
    if (pools.at(-1)?.candidates.join() !== candidates.join()) pools.push({ roles, candidates, tasks: [] });
    const { tasks } = pools[pools.length - 1];
    for (; partition < end; partition++) tasks.push({ partition, holders: [], copies: new Map() });
  }
  return pools;
}

/** Leaves out a member if another reads all that it does and more: with it, the rest would go unread. */
function widestReaders(roles: ReadonlyMap<number, Role>, topics: ReadonlySet<string>): number[] {
  const readers = [...roles].map(([member, role]) => ({ member, reads: role.topics.filter((t) => topics.has(t)) }));
  const isWidest = (reads: string[]): boolean =>
    reads.length >= topics.size ||
    !readers.some((other) => other.reads.length > reads.length && reads.every((t) => other.reads.includes(t)));
  return readers.filter(({ reads }) => isWidest(reads)).map(({ member }) => member);
}

function addHolders(reports: readonly MemberReport[], tasksOfTopic: ReadonlyMap<string, Task[]>): void {
  const newestClaims = new Map<string, number>();
  const newestFirst = [...reports.keys()].sort((a, b) => reports[b].generation - reports[a].generation);
  for (const member of newestFirst) {
    const { owned, generation } = reports[member];
    for (const { topic, partition } of owned) {
      const task = tasksOfTopic.get(topic)?.[partition];
      const claim = `${partition} ${topic}`;
      if (!task || (newestClaims.get(claim) ?? generation) > generation) continue;
      newestClaims.set(claim, generation);
      if (!task.holders.includes(member)) task.holders.push(member);
    }
  }
}

function addCopies({ groups, copies }: MemberReport, member: number, tasksOfTopic: ReadonlyMap<string, Task[]>): void {
  if (copies.length === 0) return;
  const tasksOfStore = new Map<string, Task[]>();
  const storeCounts = new Map<Task[], number>();
  for (const { topics, stores } of groups) {
    const tasks = tasksOfTopic.get(topics[0]);
    if (!tasks) continue;
    for (const store of stores) tasksOfStore.set(store, tasks);
    storeCounts.set(tasks, (storeCounts.get(tasks) ?? 0) + stores.length);
  }

  const caughtUpCounts = new Map<Task, number>();
  for (const { store, partition, offset, isCaughtUp } of copies) {
    const tasks = tasksOfStore.get(store);
    const task = tasks?.[partition];
    if (!task) continue;
    const caughtUp = (caughtUpCounts.get(task) ?? 0) + Number(isCaughtUp);
    caughtUpCounts.set(task, caughtUp);
    task.copies.set(member, {
      offset: (task.copies.get(member)?.offset ?? 0) + Math.max(offset, 0),
      isCaughtUp: caughtUp === storeCounts.get(tasks),
    });
  }
}
