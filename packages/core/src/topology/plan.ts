import { ConfigError } from '../errors';
import { checkName } from '../options';
import type { PlannedStore } from '../state/task-state';
import type { Graph, GraphNode, Outlet, RelayNode, SinkNode, SourceNode } from './graph';
import type { Topic } from './topic';

/** A topology cut into parts at its internal topics. */
export interface Plan {
  readonly name: string;
  readonly parts: readonly Part[];
  readonly relays: readonly Relay[];
  /** The topics that it is known to write, without internal ones. */
  readonly outputs: readonly Topic[];
}

/** Steps that run together: a task runs one part on one partition number of the part's topics. */
export interface Part {
  /** Each follows all that feed it. */
  readonly nodes: readonly GraphNode[];
  readonly sources: readonly SourceNode[];
  readonly stores: readonly PlannedStore[];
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
  const { nodes, cuts } = cutAtRelays(graph);
  if (nodes.length === 0) throw new ConfigError(`Topology "${graph.name}" reads no topic. Begin it with from(topic).`);
  checkNames(graph);
  const parts = connectedSets(nodes).map((members): Part => ({
    nodes: members,
    sources: members.filter((node) => node.type === 'source'),
    stores: storesOf(members),
  }));
  const partWith = (node: GraphNode): Part => parts.find((part) => part.nodes.includes(node))!;
  const outputs = graph.nodes.flatMap((node) => [
    ...(node.type === 'sink' && typeof node.to !== 'function' ? [node.to] : []),
    ...(node.onError?.topics ?? []),
  ]);
  return {
    name: graph.name,
    parts,
    outputs: [...new Set(outputs)],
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

/** Turns each needed relay into a sink and a source, and takes out the others. */
function cutAtRelays(graph: Graph): { nodes: GraphNode[]; cuts: { sink: SinkNode; source: SourceNode }[] } {
  const nodes: GraphNode[] = [];
  const cuts: { sink: SinkNode; source: SourceNode }[] = [];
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
      cuts.push({ sink, source });
      standIns.set(node, () => [{ node: source }]);
    } else standIns.set(node, () => inputs[0]);
  }
  return { nodes, cuts };
}

/** Nodes belong together if one feeds the other, or if they read one topic: the group has one offset for it. */
function connectedSets(nodes: readonly GraphNode[]): GraphNode[][] {
  const sets = new Map<GraphNode, GraphNode[]>();
  for (const node of nodes) {
    const neighbours = [
      ...node.inputs.flat().map((outlet) => outlet.node),
      ...[...sets.keys()].filter((other) => node.type === 'source' && other.type === 'source' && overlap(node, other)),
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

function checkNames(graph: Graph): void {
  const stores = graph.nodes.flatMap((node) =>
    node.type === 'step' ? [...new Set(node.definition.stores.map(({ name }) => name))] : [],
  );
  const relays = graph.nodes.filter((node): node is RelayNode => node.type === 'relay' && node.isNeeded);
  for (const names of [stores, relays.map((relay) => relay.name)]) {
    const repeated = names.find((name, index) => names.indexOf(name) !== index);
    if (repeated)
      throw new ConfigError(`Two steps of "${graph.name}" are named "${repeated}". Give each its own name.`);
  }
  for (const store of stores) checkName('An internal topic', changelogTopic(graph.name, store));
}
