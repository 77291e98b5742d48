import { tap as rxTap } from 'rxjs';
import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { synchronous } from './synchronous';

/**
 * Looks at each record. It runs before the commit, and again on a replay: for committed records, see `app.observe`.
 *
 * @example tap((payment) => seen.inc())
 */
export function tap<K, V>(look: (value: V, record: StreamRecord<K, V>) => void): Operator<K, V> {
  const check = synchronous('tap', look);
  return defineOperator({
    kind: 'tap',
    create: () => rxTap((record: StreamRecord<K, V>) => check(look(record.value, record))),
  });
}
