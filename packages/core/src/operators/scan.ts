import type { KeyedRecord } from '../records/stream-record';
import { store } from '../state/store';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { copiesOf } from './seed';
import { type StateOptions, stateOptionsOf } from './state-options';
import { synchronous } from './synchronous';

/**
 * Folds each key's values into a durable accumulator, and emits it after every record. The reducer may change the
 * accumulator that it gets, as long as it returns it.
 *
 * @example scan((total, payment) => total + payment.cents, 0, { name: 'total' })
 */
export function scan<K, V, S>(
  reduce: (accumulator: S, value: V, record: KeyedRecord<K, V>) => S,
  seed: S,
  options: StateOptions<NoInfer<S>>,
): Operator<K, V, K, S> {
  const check = synchronous('scan', reduce);
  const definition = store(stateOptionsOf('scan', options));
  const freshSeed = copiesOf(seed, `scan "${definition.name}"`, definition.codec);

  return defineOperator<K, V, K, S>({
    kind: 'scan',
    name: definition.name,
    keyed: true,
    stores: [definition],
    create(context) {
      const accumulators = context.store(definition);
      return onEach((record, output) => {
        const before = accumulators.get(record);
        const after = check(reduce(before === undefined ? freshSeed() : before, record.value, record));
        if (after === undefined) throw new TypeError('The reducer returned undefined. It must return the accumulator.');
        accumulators.set(record, after);
        output.next(record.withValue(after));
      });
    },
  });
}
