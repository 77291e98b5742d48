import { map as rxMap } from 'rxjs';
import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { synchronous } from './synchronous';

/**
 * Replaces each value. To await something, use `mapAsync`.
 *
 * @example map((payment) => payment.cents)
 */
export function map<K, V, R>(project: (value: V, record: StreamRecord<K, V>) => R): Operator<K, V, K, R> {
  const check = synchronous('map', project);
  return defineOperator({
    kind: 'map',
    create: () => rxMap((record: StreamRecord<K, V>) => record.withValue(check(project(record.value, record)))),
  });
}
