import type { MemberReport } from './assignment';

/** What one member reads and keeps of a family. */
export interface Role {
  readonly topics: string[];
  /** Those of its topics whose group has stores. */
  readonly statefulTopics: string[];
  readonly stores: string[];
}

/**
 * Task groups that share a topic or a store. Each of its partition numbers goes to one member as a whole, so that
 * neither an input nor a changelog has two owners, however members disagree about the groups.
 */
export interface Family {
  /** Sorted. */
  readonly topics: readonly string[];
  /** By member index, in order. */
  readonly roles: ReadonlyMap<number, Role>;
}

export function familiesOf(reports: readonly MemberReport[]): Family[] {
  const rootOf = linkTopics(reports);
  const rolesByRoot = new Map<string, Map<number, Role>>();
  reports.forEach(({ groups }, member) => {
    for (const { topics, stores } of groups) {
      if (topics.length === 0) continue;
      const root = rootOf(topics[0]);
      let roles = rolesByRoot.get(root);
      if (!roles) rolesByRoot.set(root, (roles = new Map<number, Role>()));
      let role = roles.get(member);
      if (!role) roles.set(member, (role = { topics: [], statefulTopics: [], stores: [] }));
      role.topics.push(...topics);
      role.stores.push(...stores);
      if (stores.length > 0) role.statefulTopics.push(...topics);
    }
  });
  return [...rolesByRoot.keys()].sort().map((root) => {
    const roles = rolesByRoot.get(root)!;
    const topics = new Set<string>();
    for (const role of roles.values()) for (const topic of role.topics) topics.add(topic);
    return { topics: [...topics].sort(), roles };
  });
}

/** Union-find. The root of a family is its first topic in sorted order. */
function linkTopics(reports: readonly MemberReport[]): (topic: string) => string {
  const parents = new Map<string, string>();
  const rootOf = (topic: string): string => {
    for (let parent = parents.get(topic); parent !== undefined; parent = parents.get(topic)) topic = parent;
    return topic;
  };
  const link = (a: string, b: string): void => {
    if (a === b) return;
    const [rootA, rootB] = [rootOf(a), rootOf(b)];
    if (rootA < rootB) parents.set(rootB, rootA);
    else if (rootB < rootA) parents.set(rootA, rootB);
  };

  const topicOfStore = new Map<string, string>();
  for (const { groups } of reports) {
    for (const { topics, stores } of groups) {
      if (topics.length === 0) continue;
      for (const topic of topics) link(topics[0], topic);
      for (const store of stores) {
        link(topics[0], topicOfStore.get(store) ?? topics[0]);
        topicOfStore.set(store, topics[0]);
      }
    }
  }
  return rootOf;
}
