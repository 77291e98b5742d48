import { ConfigError } from '../errors';
import { checkCount } from '../options';
import type { KeyedRecord } from '../records/stream-record';
import { type Duration, toMillis } from '../time/duration';
import { timers } from '../timers/timers';
import type { Operator } from '../topology/operator';
import { Countdown } from './countdown';
import { defineOperator } from './define-operator';
import { emitting } from './emitting';
import { type HoldOptions, holdOptionsOf, release } from './held';
import { HeldQueues, queueStores } from './held-queues';

/**
 * Collects each key's values for a span of wall time, or until there are `maxSize`. A buffer opens with its first
 * value, so none is empty. It leaves with the timestamp and headers of its last.
 *
 * @example bufferTime('10s', null, 500, { name: 'digest' })
 */
export function bufferTime<K, V>(span: Duration, options: HoldOptions<NoInfer<V>>): Operator<K, V, K, V[]>;
export function bufferTime<K, V>(
  span: Duration,
  creationInterval: null | undefined,
  maxSize: number,
  options: HoldOptions<NoInfer<V>>,
): Operator<K, V, K, V[]>;
export function bufferTime<K, V>(span: Duration, ...rest: unknown[]): Operator<K, V, K, V[]> {
  const options = holdOptionsOf('bufferTime', rest.pop() as HoldOptions<V>);
  const ms = toMillis(span, 'The span of bufferTime()');
  if ((rest[0] ?? null) !== null) {
    throw new ConfigError(
      "bufferTime() opens a key's buffer with its first value, so it takes no creation interval. " +
        'To limit the size, write bufferTime(span, null, maxSize, { name }).',
    );
  }
  const maxSize = rest.length > 1 ? checkCount('The maxSize of bufferTime()', rest[1] as number) : Infinity;
  const stores = queueStores(options);
  const closings = timers({ name: options.name, time: 'wall' });

  return defineOperator<K, V, K, V[]>({
    kind: 'bufferTime',
    name: options.name,
    keyed: true,
    stores,
    timers: [closings],
    create: (context) =>
      emitting((emit) => {
        const queues = new HeldQueues(context, stores);
        const close = (cause: KeyedRecord<K, unknown>): void => {
          const held = queues.take(cause, queues.spanOf(cause).size);
          emit(release({ ...held.at(-1)!, value: held.map(({ value }) => value) }, cause));
        };
        const countdown = new Countdown(context, closings, ms, close);
        return (record) => {
          if (!countdown.catchUp(record)) countdown.start(record);
          if (queues.push(record).size < maxSize) return;
          countdown.cancel(record);
          close(record);
        };
      }),
  });
}
