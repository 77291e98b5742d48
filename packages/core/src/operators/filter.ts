import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { synchronous } from './synchronous';

/**
 * Keeps the records that pass. A type guard narrows the values.
 *
 * @example filter((payment) => payment.cents > 0)
 */
export function filter<K, V, R extends V>(
  test: (value: V, record: StreamRecord<K, V>) => value is R,
): Operator<K, V, K, R>;
export function filter<K, V>(test: (value: V, record: StreamRecord<K, V>) => boolean): Operator<K, V>;
export function filter<K, V>(test: (value: V, record: StreamRecord<K, V>) => boolean): Operator<K, V> {
  const check = synchronous('filter', test);
  return defineOperator<K, V>({
    kind: 'filter',
    create: () =>
      onEach((record, output) => {
        if (check(test(record.value, record))) output.next(record);
      }),
  });
}
