import { INTERNAL_CONFIGS } from '../runtime/internal-topics';
import { startsTopic } from '../runtime/start-records';
import { type Acl, aclsFor } from './acls';
import type { GraphNode } from './graph';
import { changelogTopic, type Part, type Plan, storeNames } from './plan';

/** A plan as plain JSON, for people and for tools. */
export interface Description {
  readonly version: 1;
  /** Also the consumer group. */
  readonly name: string;
  /** Part by part. Within a part, each follows all that feed it. */
  readonly steps: readonly DescribedStep[];
  readonly edges: readonly DescribedEdge[];
  readonly stores: readonly DescribedStore[];
  /** A topic that has two roles is listed twice. */
  readonly topics: readonly DescribedTopic[];
  readonly acls: readonly Acl[];
}

export interface DescribedStep {
  /** Letters and digits, unique in the topology. */
  readonly id: string;
  /** As errors name it. Both ends of an internal topic have the same. */
  readonly label: string;
  readonly type: 'source' | 'step' | 'sink';
  /** The operator, such as `'dedupe'`, or `'from'` or `'to'`, or a database, such as `'PostgreSQL'`. */
  readonly kind: string;
  /** Its index in the plan's parts. */
  readonly part: number;
  /** What a source reads or a sink writes. A sink that picks a topic for each record has none. */
  readonly topic?: string;
  readonly stores: readonly string[];
  /** The topics of the global tables that it looks into. */
  readonly globalTables: readonly string[];
  readonly isAsync: boolean;
  /** Where the records that fail here end up. */
  readonly deadLetters: readonly string[];
}

export interface DescribedEdge {
  readonly from: string;
  readonly to: string;
  /** The branch or side output that it leaves by. */
  readonly side?: string;
  /** The internal topic that it goes through, from one part to another. */
  readonly topic?: string;
}

export interface DescribedStore {
  readonly name: string;
  readonly part: number;
  /** The id of its step. The store in which retries wait has none. */
  readonly step?: string;
  readonly changelog: string;
}

export interface DescribedTopic {
  /** For a pattern, the regular expression with its slashes. */
  readonly name: string;
  readonly role: 'input' | 'output' | 'dead-letters' | 'repartition' | 'changelog' | 'outbox' | 'starts';
  readonly isPattern?: true;
  /** Only internal topics have this: the settings that the app creates them with. */
  readonly config?: Readonly<Record<string, string>>;
}

export function describePlan(plan: Plan): Description {
  const nodes = plan.parts.flatMap((part) => part.nodes);
  const idOf = (node: GraphNode): string => `s${nodes.indexOf(node) + 1}`;
  const steps = plan.parts.flatMap((part, index) => part.nodes.map((node) => stepOf(node, idOf(node), index)));
  const endOf = (type: DescribedStep['type'], topic: string): string =>
    steps.find((step) => step.type === type && step.topic === topic)!.id;
  const edges = [
    ...nodes.flatMap((node) =>
      node.inputs.flat().map(({ node: from, side }) => ({ from: idOf(from), to: idOf(node), ...(side && { side }) })),
    ),
    ...plan.relays.map(({ topic: { name } }) => ({
      from: endOf('sink', name),
      to: endOf('source', name),
      topic: name,
    })),
  ];
  const stores = plan.parts.flatMap((part, index) => storesOf(plan.name, part, index, steps));
  const topics = topicsOf(plan, steps, stores);
  return { version: 1, name: plan.name, steps, edges, stores, topics, acls: aclsFor(plan.name, topics) };
}

function stepOf(node: GraphNode, id: string, part: number): DescribedStep {
  const deadLetters = (node.onError?.topics ?? []).map(({ name }) => name);
  const common = { id, label: node.label, part, stores: [], globalTables: [], isAsync: false, deadLetters };
  switch (node.type) {
    case 'source':
      return { ...common, type: 'source', kind: node.outbox?.system ?? 'from', topic: String(node.topics) };
    case 'sink':
      return { ...common, type: 'sink', kind: 'to', ...(typeof node.to !== 'function' && { topic: node.to.name }) };
    case 'external':
      return { ...common, type: 'sink', kind: node.sink.system, isAsync: true };
    case 'step': {
      const { kind, stores, async, globals = [] } = node.definition;
      const names = [...new Set(stores.map(({ name }) => name))];
      const globalTables = globals.map(({ topic }) => topic.name);
      return { ...common, type: 'step', kind, stores: names, globalTables, isAsync: async !== undefined };
    }
    default:
      return { ...common, type: 'step', kind: node.type };
  }
}

function storesOf(app: string, part: Part, index: number, steps: readonly DescribedStep[]): DescribedStore[] {
  return storeNames(part).map((name) => {
    const step = steps.find(({ stores }) => stores.includes(name));
    return { name, part: index, ...(step && { step: step.id }), changelog: changelogTopic(app, name) };
  });
}

function topicsOf(plan: Plan, steps: readonly DescribedStep[], stores: readonly DescribedStore[]): DescribedTopic[] {
  const relays = plan.relays.map(({ topic }) => topic.name);
  const external = (role: DescribedTopic['role'], names: readonly (string | undefined)[]): DescribedTopic[] =>
    [...new Set(names)]
      .filter(
        (name): name is string => name !== undefined && !relays.includes(name) && !plan.outboxTopics.includes(name),
      )
      // No topic's name has a slash.
      .map((name) => ({ name, role, ...(name.startsWith('/') && { isPattern: true }) }));
  const internal = (role: keyof typeof INTERNAL_CONFIGS, names: readonly string[]): DescribedTopic[] =>
    names.map((name) => ({ name, role, config: INTERNAL_CONFIGS[role] }));
  const topicsAt = (type: DescribedStep['type']): (string | undefined)[] =>
    steps.filter((step) => step.type === type).map(({ topic }) => topic);
  const letters = steps.flatMap(({ deadLetters }) => deadLetters);
  const published = plan.parts.flatMap(({ outbox }) => outbox?.topics.map(({ name }) => name) ?? []);
  const globals = plan.parts.flatMap((part) => part.globals.map(({ topic }) => topic.name));
  const changelogs = stores.map(({ changelog }) => changelog);
  return [
    ...external('input', [...topicsAt('source'), ...globals]),
    ...external('output', [...topicsAt('sink'), ...published.filter((name) => !letters.includes(name))]),
    ...external('dead-letters', letters),
    ...internal('repartition', relays),
    ...internal('changelog', changelogs),
    ...internal('outbox', plan.outboxTopics),
    ...internal('starts', [startsTopic(plan.name)]),
  ];
}
