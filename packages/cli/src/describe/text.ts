import type { DescribedStep, Description } from '@rxactly/core/topology/description';
import { table } from '../table';

export function asText(description: Description): string {
  const { name, steps, stores, topics, acls } = description;
  const parts = [...new Set(steps.map(({ part }) => part))].map((part, index) => {
    const lines = treeOf(description, part);
    for (const store of stores)
      if (store.part === part && !store.step) lines.push(`retries wait in store ${store.name}`);
    return section(`Part ${index + 1}`, lines.join('\n'));
  });
  const topicRows = topics.map(({ name, role, config = {} }) => [
    name,
    role,
    Object.entries(config)
      .map((setting) => setting.join('='))
      .join(' '),
  ]);
  const aclRows = acls.map(({ resource, name, match, operations }) => [resource, name, match, operations.join(', ')]);
  const picksTopics = steps.some(isPicking);
  return [
    `Topology ${name}`,
    ...parts,
    section('Topics', table(['NAME', 'ROLE', 'THE APP CREATES IT WITH'], topicRows)),
    section('ACLs', table(['RESOURCE', 'NAME', 'MATCH', 'OPERATIONS'], aclRows)),
    ...(picksTopics ? ['A function picks topics for to(). Those must exist too, and need the ACLs of an output.'] : []),
  ].join('\n\n');
}

function section(title: string, body: string): string {
  return `${title}\n${body.replace(/^/gm, '  ')}`;
}

/** A chain runs straight down, and forks are indented. A step that several feed is drawn under the last of them. */
function treeOf({ steps, edges }: Description, part: number): string[] {
  const byId = new Map(steps.filter((step) => step.part === part).map((step) => [step.id, step]));
  const inner = edges.filter(({ from, to, topic }) => byId.has(from) && byId.has(to) && topic === undefined);
  const pending = new Set(inner);
  const draw = (step: DescribedStep): string[] => {
    const ways = inner
      .filter(({ from }) => from === step.id)
      .map((edge) => {
        pending.delete(edge);
        const next = byId.get(edge.to)!;
        const isLast = ![...pending].some(({ to }) => to === next.id);
        const [first, ...rest] = isLast ? draw(next) : [`into ${next.label}, below`];
        return [edge.side ? `${edge.side}: ${first}` : first, ...rest];
      });
    if (ways.length === 1) return [lineOf(step), ...ways[0]];
    const fork = (lines: string[], index: number): string[] => {
      const [branch, below] = index === ways.length - 1 ? ['└─ ', '   '] : ['├─ ', '│  '];
      return lines.map((line, at) => (at === 0 ? branch : below) + line);
    };
    return [lineOf(step), ...ways.flatMap(fork)];
  };
  const roots = [...byId.values()].filter(({ id }) => !inner.some(({ to }) => to === id));
  return roots.flatMap((root, index) => [...(index > 0 ? [''] : []), ...draw(root)]);
}

function lineOf(step: DescribedStep): string {
  const notes = [
    ...step.stores.map((store) => `store ${store}`),
    ...step.globalTables.map((topic) => `global table ${topic}`),
    ...(step.isAsync ? ['async'] : []),
  ];
  return titleOf(step) + (notes.length > 0 ? `  [${notes.join(', ')}]` : '');
}

function isPicking({ kind, label, topic }: DescribedStep): boolean {
  return kind === 'to' && topic === undefined && /^to\b/.test(label);
}

export function titleOf(step: DescribedStep): string {
  const { type, kind, label, topic } = step;
  if (isPicking(step)) return 'to a topic that a function picks';
  if (kind === 'from' || kind === 'to') return topic === undefined ? label : `${kind} ${topic}`;
  if (type === 'source') return `from ${label} in ${kind}`;
  if (type === 'sink') return `to sink "${label}" in ${kind}`;
  return label === kind || label.startsWith(`${kind} `) ? label : `${kind} "${label}"`;
}
