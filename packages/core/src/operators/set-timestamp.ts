import { map } from 'rxjs';
import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { synchronous } from './synchronous';

/**
 * Sets each record's time, for later steps and for the output.
 *
 * @example setTimestamp((payment) => payment.paidAt)
 */
export function setTimestamp<K, V>(pick: (value: V, record: StreamRecord<K, V>) => number | Date): Operator<K, V> {
  const check = synchronous('setTimestamp', pick);
  return defineOperator({
    kind: 'setTimestamp',
    create: () =>
      map((record: StreamRecord<K, V>) => {
        const time = check(pick(record.value, record));
        return record.withTimestamp(time instanceof Date ? time.getTime() : time);
      }),
  });
}
