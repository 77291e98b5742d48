import type { DescribedTopic } from './description';

export type AclOperation = 'Read' | 'Write' | 'Create' | 'Delete' | 'Describe' | 'DescribeConfigs';

/** What the app's user must be allowed, in Kafka's own terms. Read and Write each include Describe. */
export interface Acl {
  readonly resource: 'topic' | 'group' | 'transactional-id';
  readonly name: string;
  readonly match: 'literal' | 'prefixed';
  readonly operations: readonly AclOperation[];
}

type Resource = Omit<Acl, 'operations'>;

/** Without DescribeConfigs, a writer could not learn how large a batch its topic takes. */
const WRITING: AclOperation[] = ['Write', 'DescribeConfigs'];
const OWNING: AclOperation[] = ['Read', ...WRITING, 'Create'];
const BY_ROLE: Record<DescribedTopic['role'], AclOperation[]> = {
  input: ['Read'],
  output: WRITING,
  'dead-letters': WRITING,
  repartition: [...OWNING, 'Delete'],
  changelog: OWNING,
  outbox: ['Read', 'DescribeConfigs', 'Create'],
  starts: OWNING,
};

/** One entry per resource. The topics that only a function or `app.send` names are not known, and so not covered. */
export function aclsFor(app: string, topics: readonly DescribedTopic[]): Acl[] {
  const acls = new Map<string, Acl>();
  const allow = (resource: Resource, operations: readonly AclOperation[]): void => {
    const key = JSON.stringify(resource);
    acls.set(key, { ...resource, operations: [...new Set([...(acls.get(key)?.operations ?? []), ...operations])] });
  };
  allow({ resource: 'group', name: app, match: 'literal' }, ['Read']);
  allow({ resource: 'transactional-id', name: `${app}.`, match: 'prefixed' }, ['Write']);
  for (const { name, role, isPattern } of topics) {
    allow(isPattern ? coverOf(name) : { resource: 'topic', name, match: 'literal' }, BY_ROLE[role]);
  }
  // A listing hides what may not be described, and the app looks in it for the state of steps that were renamed.
  allow({ resource: 'topic', name: `${app}.`, match: 'prefixed' }, ['Describe']);
  return [...acls.values()];
}

/** Kafka has no regular expressions, so this is the start that all matches share, or else every topic. */
function coverOf(pattern: string): Resource {
  const isPlain = !pattern.includes('|') && !/i[a-z]*$/.test(pattern.slice(pattern.lastIndexOf('/')));
  const start = isPlain ? /^\/\^((?:(?:[\w-]|\\[.-])(?![*?{]))+)/.exec(pattern)?.[1] : undefined;
  return start
    ? { resource: 'topic', name: start.replaceAll('\\', ''), match: 'prefixed' }
    : { resource: 'topic', name: '*', match: 'literal' };
}
