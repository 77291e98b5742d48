import { ConfigError } from '../errors';
import { type Duration, toMillis } from '../time/duration';
import { timers } from '../timers/timers';
import type { Operator } from '../topology/operator';
import { Countdown } from './countdown';
import { defineOperator } from './define-operator';
import { emitting } from './emitting';
import { heldStore, hold, type HoldOptions, holdOptionsOf, release } from './held';

export type ThrottleOptions<V> = HoldOptions<V> & {
  /** Emits the record that begins a pause. True by default. */
  readonly leading?: boolean;
  /** Emits the last record of a pause when it ends, which begins another. False by default. */
  readonly trailing?: boolean;
};

/**
 * Emits a record, and then drops its key's records for this much wall time.
 *
 * @example throttleTime('1h', { name: 'alerts', trailing: true })
 */
export function throttleTime<K, V>(pause: Duration, options: ThrottleOptions<NoInfer<V>>): Operator<K, V> {
  const definition = heldStore(holdOptionsOf<V>('throttleTime', options, 'leading', 'trailing'));
  const ms = toMillis(pause, 'The time of throttleTime()');
  const { leading = true, trailing = false } = options;
  if (!leading && !trailing) throw new ConfigError('throttleTime() needs leading or trailing, or it emits nothing.');
  const pauses = timers({ name: definition.name, time: 'wall' });

  return defineOperator<K, V>({
    kind: 'throttleTime',
    name: definition.name,
    keyed: true,
    stores: [definition],
    timers: [pauses],
    create: (context) =>
      emitting((emit) => {
        const latest = context.store(definition);
        const countdown = new Countdown<K>(context, pauses, ms, (cause) => {
          const held = latest.get(cause);
          if (!held) return;
          latest.delete(cause);
          countdown.start(cause);
          emit(release(held, cause));
        });
        return (record) => {
          const isPaused = countdown.catchUp(record);
          if (!isPaused) countdown.start(record);
          if (leading && !isPaused) emit(record);
          else if (trailing) latest.set(record, hold(record));
        };
      }),
  });
}
