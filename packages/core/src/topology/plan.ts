import { text } from '../codecs/text';
import { ConfigError } from '../errors';
import type { Outbox } from '../external/external';
import { isolateSinks } from '../external/isolate-sinks';
import { checkName } from '../options';
import { type PlannedRetries, planRetries } from '../policies/plan-retries';
import type { PlannedStore } from '../state/task-state';
import type { GlobalRows } from '../tables/global-rows';
import type { ExternalNode, Graph, GraphNode, Outlet, RelayNode, SinkNode, SourceNode } from './graph';
import { type Cut, laneStoresOf, planTimeOrder, tablesFirst } from './time-order';
import type { Topic } from './topic';

/** A topology cut into parts at its internal topics. */
export interface Plan {
  readonly name: string;
  readonly parts: readonly Part[];
  readonly relays: readonly Relay[];
  /** The internal topics that stand for outboxes. */
  readonly outboxTopics: readonly string[];
  /** The topics that it is known to write, without internal ones. */
  readonly outputs: readonly Topic[];
}

/** Steps that run together: a task runs one part on one partition number of the part's topics. */
export interface Part {
  /** Each follows all that feed it. */
  readonly nodes: readonly GraphNode[];
  /** In the order that breaks ties in time. */
  readonly sources: readonly SourceNode[];
  /** The global tables that its steps look into. */
  readonly globals: readonly GlobalRows[];
  /** Its steps', and those of its `retries` and lanes. */
  readonly stores: readonly PlannedStore[];
  readonly retries?: PlannedRetries;
  /** If given, the part commits in this sink's database, and has no other output and no state. */
  readonly sink?: ExternalNode;
  /** If given, the part does nothing but publish it. */
  readonly outbox?: Outbox;
  /** Its records have crossed from other partitions, here or further upstream. */
  readonly isRepartitioned: boolean;
}

export interface Relay {
  readonly topic: Topic;
  readonly writer: Part;
  readonly reader: Part;
  readonly keepsPartition: boolean;
}

export const changelogTopic = (app: string, store: string): string => `${app}.${store}.changelog`;
export const relayTopic = (app: string, name: string): string => `${app}.${name}.repartition`;

export function planOf(graph: Graph): Plan {
  isolateSinks(graph, () => connectedSets(cutAtRelays(graph)));
  const { nodes, cuts } = cutAtRelays(graph);
  if (nodes.length === 0) throw new ConfigError(`Topology "${graph.name}" reads no topic. Begin it with from(topic).`);
  const sets = connectedSets({ nodes, cuts });
  const retries = planRetries(graph.name, sets, new Map(cuts.map(({ source, name }) => [source, name])));
  planTimeOrder(sets, cuts);
  checkNames(graph, [
    ...retries.flatMap((planned) => planned?.stores[0].name ?? []),
    ...laneStoresOf(nodes).map(({ definition }) => definition.name),
  ]);
  const parts = sets.map((members, index): Part => ({
    nodes: members,
    sources: tablesFirst(members),
    globals: [...new Set(members.flatMap((node) => (node.type === 'step' && node.definition.globals) || []))],
    stores: [
      ...storesOf(members),
      ...(retries[index]?.stores ?? []).map((definition) => ({ definition, keyCodec: text() })),
      ...laneStoresOf(members),
    ],
    retries: retries[index],
    sink: members.find((node) => node.type === 'external'),
    outbox: members.find((node) => node.type === 'source')?.outbox,
    isRepartitioned: isRepartitioned(members, sets, cuts),
  }));
  for (const part of parts) refuseLoopOfFailures(graph.name, part);
  const partWith = (node: GraphNode): Part => parts.find((part) => part.nodes.includes(node))!;
  const outputs = graph.nodes.flatMap((node) => [
    ...(node.type === 'sink' && typeof node.to !== 'function' ? [node.to] : []),
    ...(node.onError?.topics ?? []),
    ...((node.type === 'source' && node.outbox?.topics) || []),
  ]);
  return {
    name: graph.name,
    parts,
    outputs: [...new Set(outputs)],
    outboxTopics: parts.flatMap(({ outbox, sources }) => (outbox ? [sources[0].topics as string] : [])),
    relays: cuts.map(({ sink, source }) => ({
      topic: sink.to as Topic,
      writer: partWith(sink),
      reader: partWith(source),
      keepsPartition: sink.keepsPartition === true,
    })),
  };
}

export function storeNames(part: Part): string[] {
  return [...new Set(part.stores.map(({ definition }) => definition.name))];
}

function isRepartitioned(members: readonly GraphNode[], sets: readonly GraphNode[][], cuts: readonly Cut[]): boolean {
  const into = cuts.filter(({ source }) => members.includes(source));
  const others = cuts.filter((cut) => !into.includes(cut));
  return into.some(
    ({ sink }) =>
      !sink.keepsPartition ||
      isRepartitioned(
        sets.find((set) => set.includes(sink))!,
        sets,
        others,
      ),
  );
}

/** Turns each needed relay into a sink and a source, and takes out the others. */
function cutAtRelays(graph: Graph): { nodes: GraphNode[]; cuts: Cut[] } {
  const nodes: GraphNode[] = [];
  const cuts: Cut[] = [];
  const standIns = new Map<GraphNode, (side?: string) => readonly Outlet[]>();
  for (const node of graph.nodes) {
    const inputs = node.inputs.map((outlets) => outlets.flatMap((outlet) => standIns.get(outlet.node)!(outlet.side)));
    if (node.type !== 'relay') {
      const copy = { ...node, inputs };
      nodes.push(copy);
      standIns.set(node, (side) => [{ node: copy, side }]);
    } else if (node.isNeeded) {
      const { label, onError, codecs, keepsPartition } = node;
      const name = checkName('An internal topic', relayTopic(graph.name, node.name!));
      const sink: SinkNode = { type: 'sink', label, onError, inputs, to: { name, ...codecs }, keepsPartition };
      const source: SourceNode = { type: 'source', label, onError, inputs: [], topics: name, codecs };
      nodes.push(sink, source);
      cuts.push({ name: node.name!, sink, source });
      standIns.set(node, () => [{ node: source }]);
    } else standIns.set(node, () => inputs[0]);
  }
  return { nodes, cuts };
}

/** Nodes belong together if one feeds the other, or if they read one topic: the group has one offset for it. */
function connectedSets({ nodes, cuts }: { nodes: readonly GraphNode[]; cuts: readonly Cut[] }): GraphNode[][] {
  // A pattern never reads the app's own topics, even if it matches their names.
  const isShared = (node: GraphNode): node is SourceNode =>
    node.type === 'source' && !node.outbox && !cuts.some(({ source }) => source === node);
  const sets = new Map<GraphNode, GraphNode[]>();
  for (const node of nodes) {
    const neighbours = [
      ...node.inputs.flat().map((outlet) => outlet.node),
      ...[...sets.keys()].filter((other) => isShared(node) && isShared(other) && overlap(node, other)),
    ];
    const members = [...new Set([node, ...neighbours.flatMap((neighbour) => sets.get(neighbour)!)])];
    for (const member of members) sets.set(member, members);
  }
  return [...new Set(sets.values())].map((members) => nodes.filter((node) => members.includes(node)));
}

function overlap({ topics: a }: SourceNode, { topics: b }: SourceNode): boolean {
  // Whether two patterns can match one name is not known here, so they are taken to.
  if (typeof a !== 'string') return typeof b !== 'string' || a.test(b);
  return typeof b === 'string' ? a === b : b.test(a);
}

function storesOf(nodes: readonly GraphNode[]): PlannedStore[] {
  return nodes.flatMap((node) =>
    node.type === 'step' ? node.definition.stores.map((definition) => ({ definition, keyCodec: node.keyCodec })) : [],
  );
}

function refuseLoopOfFailures(app: string, { nodes, sources }: Part): void {
  for (const { name } of nodes.flatMap((node) => node.onError?.topics ?? [])) {
    if (!sources.some(({ topics }) => topics === name)) continue;
    throw new ConfigError(
      `"${app}" sends failed records to topic "${name}", which the same steps read, so they would go round for ever. ` +
        'Use another topic.',
    );
  }
}

function checkNames(graph: Graph, ownStores: readonly string[]): void {
  const stores = graph.nodes.flatMap((node) =>
    node.type === 'step' ? [...new Set(node.definition.stores.map(({ name }) => name))] : [],
  );
  stores.push(...ownStores);
  const relays = graph.nodes.filter((node): node is RelayNode => node.type === 'relay' && node.isNeeded);
  const sinks = graph.nodes.flatMap((node) => (node.type === 'external' ? [node.sink.name] : []));
  for (const names of [stores, sinks, relays.map((relay) => relay.name)]) {
    const repeated = names.find((name, index) => names.indexOf(name) !== index);
    if (repeated)
      throw new ConfigError(`Two steps of "${graph.name}" are named "${repeated}". Give each its own name.`);
  }
  for (const store of stores) checkName('An internal topic', changelogTopic(graph.name, store));
}
