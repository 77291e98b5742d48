import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { synchronous } from './synchronous';

/**
 * Replaces each value. To await something, use `mapAsync`.
 *
 * @example map((payment) => payment.cents)
 */
export function map<K, V, R>(project: (value: V, record: StreamRecord<K, V>) => R): Operator<K, V, K, R> {
  const check = synchronous('map', project);
  return defineOperator<K, V, K, R>({
    kind: 'map',
    create: () => onEach((record, output) => output.next(record.withValue(check(project(record.value, record))))),
  });
}
