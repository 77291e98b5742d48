import { store } from '../state/store';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { type StateOptions, stateOptionsOf } from './state-options';

/**
 * Pairs each value with the one before it in its key. A key's first record emits nothing.
 *
 * @example pipe(pairwise({ name: 'last-price' }), map(([before, now]) => now - before))
 */
export function pairwise<K, V>(options: StateOptions<NoInfer<V>>): Operator<K, V, K, [V, V]> {
  const definition = store(stateOptionsOf<V>('pairwise', options));
  return defineOperator<K, V, K, [V, V]>({
    kind: 'pairwise',
    name: definition.name,
    keyed: true,
    stores: [definition],
    create(context) {
      const last = context.store(definition);
      return onEach((record, output) => {
        const previous = last.get(record);
        const isFirst = previous === undefined && !last.has(record);
        last.set(record, record.value);
        if (!isFirst) output.next(record.withValue([previous as V, record.value]));
      });
    },
  });
}
