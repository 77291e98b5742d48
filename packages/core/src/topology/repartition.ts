import type { Codec } from '../codecs/codec';
import { nullable } from '../codecs/nullable';
import { ConfigError } from '../errors';
import type { Partitioner } from '../records/partitioners';
import { stateCodec } from '../state/state-codec';
import { addNode, type GraphNode, type RelayNode, type SourceNode } from './graph';
import type { Flow } from './stream';
import type { TopicOptions } from './topic';

export interface RepartitionOptions {
  readonly value?: Codec<unknown>;
  readonly partitioner?: Partitioner;
}

/** Marks where keys were changed. If a step that keeps state by key follows, records go through an internal topic. */
export function repartition(
  { graph, outlets }: Flow,
  name: string | undefined,
  key: Codec<unknown>,
  { value = nullable(stateCodec()), partitioner }: RepartitionOptions = {},
): Flow {
  const node = addNode(graph, {
    type: 'relay',
    label: `repartition ${name}`,
    inputs: [outlets],
    name,
    codecs: { key, value, partitioner } as TopicOptions<unknown, unknown>,
    keepsPartition: false,
    isNeeded: false,
  });
  return { graph, outlets: [{ node }], keyCodecs: [key], rekeyings: [node] };
}

/** What placed the flow's keys in their partitions. It refuses a flow whose topics are placed in different ways. */
export function partitionerOf(flow: Flow, where: string): Partitioner | undefined {
  const [first, ...others] = placesOf(flow.outlets.map(({ node }) => node));
  const other = others.find((node) => declaredPartitioner(node) !== declaredPartitioner(first));
  if (!other) return declaredPartitioner(first);
  throw new ConfigError(
    `${where} gets keys that different partitioners have placed ("${first.label}" and "${other.label}"), so equal keys ` +
      'would not meet. Give both the same function, or repartition one with keyBy(fn, { name, partitioner }).',
  );
}

export function declaredPartitioner({ codecs }: SourceNode | RelayNode): Partitioner | undefined {
  return (codecs as TopicOptions<unknown, unknown>).partitioner;
}

/** The nearest nodes, from these on backwards, at which records got their partition. */
export function placesOf(nodes: readonly GraphNode[]): (SourceNode | RelayNode)[] {
  const seen = new Set(nodes);
  const places = [];
  for (const node of seen) {
    if (node.type === 'source' || (node.type === 'relay' && !node.keepsPartition)) places.push(node);
    else for (const outlet of node.inputs.flat()) seen.add(outlet.node);
  }
  return places;
}
