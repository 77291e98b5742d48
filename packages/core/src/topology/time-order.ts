import { text } from '../codecs/text';
import { store } from '../state/store';
import type { PlannedStore } from '../state/task-state';
import type { GraphNode, SinkNode, SourceNode } from './graph';

/** Where a topology is cut, at an internal topic. */
export interface Cut {
  readonly name: string;
  readonly sink: SinkNode;
  readonly source: SourceNode;
}

type Nodes = readonly GraphNode[];

/**
 * Marks the internal topics that are read in lanes: those into a part whose state depends on how its inputs merge, and
 * into the stateful parts before it. A topic that leads back to its writer cannot be waited for, and is marked as a loop.
 */
export function planTimeOrder(parts: readonly Nodes[], cuts: readonly Cut[]): void {
  const partWith = (node: GraphNode): Nodes => parts.find((part) => part.includes(node))!;
  /** The part itself, and all that its output reaches. */
  const reach = (part: Nodes): Nodes[] => {
    const reached = new Set([part]);
    for (const one of reached)
      for (const { sink, source } of cuts) if (one.includes(sink)) reached.add(partWith(source));
    return [...reached];
  };
  for (const { sink, source } of cuts) source.isLoop = reach(partWith(source)).includes(partWith(sink));
  for (const { name, sink, source } of cuts) {
    const part = partWith(source);
    if (source.isLoop || sink.keepsPartition || !isStateful(part) || !reach(part).some(dependsOnMerge)) continue;
    sink.marksLane = true;
    source.lanes = store({ name: `${name}-lanes`, section: 'lanes' });
  }
}

export function laneStoresOf(part: Nodes): PlannedStore[] {
  return part.flatMap((node) =>
    node.type === 'source' && node.lanes ? [{ definition: node.lanes, keyCodec: text() }] : [],
  );
}

/** The part's sources in the order that breaks ties in time: a table's row comes before the record that looks it up. */
export function tablesFirst(part: Nodes): SourceNode[] {
  const steps = part.filter((node) => node.type === 'step');
  const read = steps.flatMap(({ definition }) => definition.reads ?? []);
  const feeding = new Set<GraphNode>(
    steps.filter(({ definition }) => definition.stores.some((one) => read.includes(one))),
  );
  for (const node of feeding) for (const outlet of node.inputs.flat()) feeding.add(outlet.node);
  const sources = part.filter((node) => node.type === 'source');
  return sources.sort((a, b) => Number(feeding.has(b)) - Number(feeding.has(a)));
}

function isStateful(part: Nodes): boolean {
  return part.some((node) => node.type === 'step' && node.definition.stores.length > 0);
}

function dependsOnMerge(part: Nodes): boolean {
  const topics = part.flatMap((node) => (node.type === 'source' && !node.isLoop ? [node.topics] : []));
  const joins = part.some((node) => node.type === 'step' && node.inputs.length > 1);
  return isStateful(part) && (joins || new Set(topics).size > 1);
}
