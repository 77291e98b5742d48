import { type Duration, toMillis } from '../time/duration';
import { timers } from '../timers/timers';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { emitting } from './emitting';
import { type HoldOptions, holdOptionsOf, release } from './held';
import { HeldQueues, queueStores } from './held-queues';

/**
 * Holds each record for this much wall time, or until a date. A key's records keep their order.
 *
 * @example delay('15m', { name: 'cooling-off' })
 */
export function delay<K, V>(due: Duration | Date, options: HoldOptions<NoInfer<V>>): Operator<K, V> {
  const stores = queueStores(holdOptionsOf<V>('delay', options));
  const ms = due instanceof Date ? 0 : toMillis(due, 'The time of delay()');
  const notBefore = due instanceof Date ? toMillis(due.getTime(), 'The date of delay()') : 0;
  const releases = timers({ name: options.name, time: 'wall' });

  return defineOperator<K, V>({
    kind: 'delay',
    name: options.name,
    keyed: true,
    stores,
    timers: [releases],
    create: (context) =>
      emitting((emit) => {
        const queues = new HeldQueues(context, stores);
        // Whichever timer fires, the oldest record leaves: the clock may have stepped back, or the delay got shorter.
        const clock = context.timers<K>(releases, (timer) => emit(release(queues.take(timer, 1)[0], timer)));
        return (record) => {
          const { first, size } = queues.push(record);
          clock.set(record, first + size, Math.max(clock.now() + ms, notBefore));
        };
      }),
  });
}
