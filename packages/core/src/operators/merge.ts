import { flowBehind, mergeFlows, type Stream, streamOf } from '../topology/stream';

type Of<S> = S extends Stream<infer K, infer V> ? { key: K; value: V } : never;

/**
 * Makes one stream of several. Records of one input keep their order, whichever way they took; those of different
 * topics are merged by timestamp.
 *
 * @example merge(from(deposits), from(withdrawals))
 */
export function merge<Streams extends readonly { readonly pipe: unknown }[]>(
  ...streams: Streams
): Stream<Of<Streams[number]>['key'], Of<Streams[number]>['value']> {
  return streamOf(mergeFlows(streams.map(flowBehind)));
}
