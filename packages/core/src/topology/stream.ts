import type { Codec } from '../codecs/codec';
import { ConfigError } from '../errors';
import type { Graph, Outlet, RelayNode } from './graph';
import type { Pipe } from './ladders';
import { type AnyOperator, applyOperators } from './operator';
import { partitionerOf } from './repartition';

/** Records at some point of a topology. Pipe it as often as you like: each pipe gets every record. */
export interface Stream<K, V> {
  readonly pipe: Pipe<K, V>;
}

/** What the builder knows of a stream. */
export interface Flow {
  readonly graph: Graph;
  readonly outlets: readonly Outlet[];
  /** More than one after a merge. */
  readonly keyCodecs: readonly Codec<unknown>[];
  /** Where the keys were changed, with no repartition since. */
  readonly rekeyings: readonly RelayNode[];
}

const flows = new WeakMap<object, Flow>();

export function streamOf<K, V>(flow: Flow): Stream<K, V> {
  const stream = { pipe: (...operators: AnyOperator[]) => streamOf(applyOperators(flow, operators)) } as Stream<K, V>;
  flows.set(stream, flow);
  return stream;
}

export function flowBehind(stream: object): Flow {
  const flow = flows.get(stream);
  if (!flow) throw new ConfigError('Expected a stream that comes from the from() of a topology.');
  return flow;
}

export function mergeFlows(parts: readonly Flow[]): Flow {
  if (parts.length === 0) throw new ConfigError('Expected at least one stream or topic.');
  const { graph } = parts[0];
  if (parts.some((part) => part.graph !== graph)) throw new ConfigError('Streams of two topologies cannot be joined.');
  return {
    graph,
    outlets: parts.flatMap((part) => part.outlets),
    keyCodecs: parts.flatMap((part) => part.keyCodecs),
    rekeyings: parts.flatMap((part) => part.rekeyings),
  };
}

/** Brings all records of a key to one task, for a step that keeps state by key. */
export function gatherByKey(flow: Flow, step: string): Flow {
  const where = `Step "${step}" of "${flow.graph.name}"`;
  const formats = new Set(flow.keyCodecs.map((codec) => codec.format));
  if (formats.size > 1) {
    throw new ConfigError(
      `${where} gets keys in different encodings (${[...formats].join(', ')}), so equal keys would not meet. ` +
        'Put keyBy before it.',
    );
  }
  for (const relay of flow.rekeyings) {
    if (relay.name === undefined) {
      throw new ConfigError(
        `${where} keeps state by key, so the keyBy before it repartitions through a topic. ` +
          "Name that topic: keyBy(fn, { name: 'by-something' }).",
      );
    }
    relay.isNeeded = true;
  }
  partitionerOf(flow, where);
  return { ...flow, rekeyings: [] };
}
