import { ConfigError } from '../errors';
import type { GraphNode, StepNode } from '../topology/graph';
import type { Part } from '../topology/plan';

/** In which stage each node of a part runs. */
export interface Layout {
  /** The most asynchronous steps on any one path. */
  readonly depth: number;
  readonly stageOf: ReadonlyMap<GraphNode, number>;
  /** Every effect falls in the last stage, so asynchronous steps may run ahead of what is finished. */
  readonly worksAhead: boolean;
  /** How many inputs may be open at once. */
  readonly window: number;
  /** The nodes whose output reaches a user's function. */
  readonly feedsSteps: ReadonlySet<GraphNode>;
}

export function isAsync(node: GraphNode): node is StepNode {
  return node.type === 'step' && node.definition.async !== undefined;
}

/** Each node runs as late as it can, which puts sinks, and state with no call after it, in the last stage. */
export function layoutOf({ nodes }: Part): Layout {
  const callsFrom = countCalls(nodes);
  const depth = Math.max(...callsFrom.values());
  const stageOf = new Map(nodes.map((node) => [node, node.type === 'source' ? 0 : depth - callsFrom.get(node)!]));
  const windows = nodes.filter(isAsync).map((node) => node.definition.async!.window);
  return {
    depth,
    stageOf,
    worksAhead: nodes.every(
      (node) => node.type !== 'step' || node.definition.stores.length === 0 || stageOf.get(node) === depth,
    ),
    window: Math.min(...windows),
    feedsSteps: new Set(
      nodes
        .filter((node) => node.type !== 'sink' || typeof node.to === 'function')
        .flatMap(({ inputs }) => inputs.flat().map((outlet) => outlet.node)),
    ),
  };
}

/** How many calls follow each node. A step that reads another's store counts as many, or that store would run ahead. */
function countCalls(nodes: readonly GraphNode[]): Map<GraphNode, number> {
  const steps = nodes.filter((node) => node.type === 'step');
  const readings = steps.flatMap((reader) =>
    steps
      .filter(({ definition }) => definition.stores.some((store) => reader.definition.reads?.includes(store)))
      .map((writer) => ({ reader, writer })),
  );
  const least = new Map<GraphNode, number>();
  for (;;) {
    const callsFrom = new Map(least);
    for (const node of nodes.toReversed()) {
      const calls = (callsFrom.get(node) ?? 0) + (isAsync(node) ? 1 : 0);
      callsFrom.set(node, calls);
      for (const { node: before } of node.inputs.flat())
        callsFrom.set(before, Math.max(callsFrom.get(before) ?? 0, calls));
    }
    const late = readings.find(({ reader, writer }) => callsFrom.get(reader)! < callsFrom.get(writer)!);
    if (!late) return callsFrom;
    least.set(late.reader, callsFrom.get(late.writer)!);
    if (least.get(late.reader)! > nodes.length) {
      throw new ConfigError(
        `Step "${late.reader.label}" looks into "${late.writer.label}", whose own changes reach it through a call, so ` +
          'it would see rows of a later time. Put committed({ name }) before the call.',
      );
    }
  }
}
