import { type Duration, toMillis } from '../time/duration';
import { timers } from '../timers/timers';
import type { Operator } from '../topology/operator';
import { Countdown } from './countdown';
import { defineOperator } from './define-operator';
import { emitting } from './emitting';
import { heldStore, hold, type HoldOptions, holdOptionsOf, release } from './held';

/**
 * Emits a key's latest record once the key has been quiet for this much wall time.
 *
 * @example debounceTime('30s', { name: 'settled-cart' })
 */
export function debounceTime<K, V>(quiet: Duration, options: HoldOptions<NoInfer<V>>): Operator<K, V> {
  const definition = heldStore(holdOptionsOf<V>('debounceTime', options));
  const ms = toMillis(quiet, 'The time of debounceTime()');
  const silences = timers({ name: definition.name, time: 'wall' });

  return defineOperator<K, V>({
    kind: 'debounceTime',
    name: definition.name,
    keyed: true,
    stores: [definition],
    timers: [silences],
    create: (context) =>
      emitting((emit) => {
        const latest = context.store(definition);
        const countdown = new Countdown<K>(context, silences, ms, (cause) => {
          const held = latest.get(cause)!;
          latest.delete(cause);
          emit(release(held, cause));
        });
        return (record) => {
          countdown.catchUp(record);
          latest.set(record, hold(record));
          countdown.start(record);
        };
      }),
  });
}
