import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { synchronous } from './synchronous';

/**
 * Replaces each value by any number of values, in order. For an Observable, use `perRecord(mergeMap(...))`.
 *
 * @example flatMap((order) => order.lines)
 */
export function flatMap<K, V, R>(project: (value: V, record: StreamRecord<K, V>) => Iterable<R>): Operator<K, V, K, R> {
  const check = synchronous('flatMap', project);
  return defineOperator({
    kind: 'flatMap',
    create: () =>
      onEach<StreamRecord<K, V>, StreamRecord<K, R>>((record, output) => {
        for (const value of check(project(record.value, record))) output.next(record.withValue(value));
      }),
  });
}
