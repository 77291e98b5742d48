import type { Graph, GraphNode, RelayNode } from '../topology/graph';

/**
 * A task commits in one place. So a sink whose part would also hold state or another output gets a part of its own,
 * behind an internal topic. `partsOf` gives the parts as the graph now stands.
 */
export function isolateSinks(graph: Graph, partsOf: () => GraphNode[][]): void {
  for (const part of partsOf()) {
    for (const { label } of part.filter((node) => node.type === 'external')) {
      if (!part.some((other) => other.label !== label && hasEffects(other))) continue;
      const [[{ node: relay }]] = graph.nodes.find((node) => node.label === label)!.inputs;
      (relay as RelayNode).isNeeded = true;
    }
  }
}

function hasEffects(node: GraphNode): boolean {
  if (node.type === 'sink' || node.type === 'external' || node.onError?.retries) return true;
  return node.type === 'step' && node.definition.stores.length > 0;
}
