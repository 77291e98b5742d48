import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { call, type CallContext } from './call';
import { type PerRecordOptions, perRecordStep } from './per-record';

/**
 * Replaces each value by what a function resolves to: short for `perRecord(call(fn))`.
 *
 * @example mapAsync((payment, { signal }) => screen(payment, signal), { concurrency: 100 })
 */
export function mapAsync<K, V, R>(
  handler: (value: V, context: CallContext & { readonly record: NoInfer<StreamRecord<K, V>> }) => R | PromiseLike<R>,
  options: PerRecordOptions = {},
): Operator<K, V, K, R> {
  return perRecordStep('mapAsync', [call(handler as (value: V, context: CallContext) => R), options]);
}
