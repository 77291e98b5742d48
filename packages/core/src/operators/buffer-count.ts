import { checkCount } from '../options';
import { store } from '../state/store';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { type HoldOptions, holdOptionsOf } from './held';
import { HeldQueues, queueStores } from './held-queues';
import { onEach } from './on-each';

/**
 * Collects each key's values into arrays of `size`. A new one starts with every `startEvery`-th value, by default when
 * the last is full. An array that is not full waits for ever: `bufferTime` has a limit for both.
 *
 * @example bufferCount(3, 1, { name: 'last-three' })
 */
export function bufferCount<K, V>(size: number, options: HoldOptions<NoInfer<V>>): Operator<K, V, K, V[]>;
export function bufferCount<K, V>(
  size: number,
  startEvery: number | null,
  options: HoldOptions<NoInfer<V>>,
): Operator<K, V, K, V[]>;
export function bufferCount<K, V>(size: number, ...rest: unknown[]): Operator<K, V, K, V[]> {
  const options = holdOptionsOf('bufferCount', rest.pop() as HoldOptions<V>);
  checkCount('The size of bufferCount()', size);
  const startEvery = checkCount('The startEvery of bufferCount()', (rest[0] as number | null) ?? size);
  const stores = queueStores(options);
  const gapStore = store<number>({ name: options.name, section: 'gap' });

  return defineOperator<K, V, K, V[]>({
    kind: 'bufferCount',
    name: options.name,
    keyed: true,
    stores: [...stores, gapStore],
    create(context) {
      const queues = new HeldQueues(context, stores);
      /** How many values a key still has to skip before its next buffer. */
      const gaps = context.store(gapStore);
      const dropped = Math.min(size, startEvery);
      return onEach((record, output) => {
        const gap = startEvery > size ? gaps.get(record) : undefined;
        if (gap !== undefined) return gap > 1 ? gaps.set(record, gap - 1) : gaps.delete(record);
        // More than one is full only after a deploy has made the size smaller.
        for (let held = queues.push(record).size; held >= size; held -= dropped) {
          if (startEvery > size) gaps.set(record, startEvery - size);
          output.next(record.withValue(queues.take(record, size, dropped).map(({ value }) => value)));
        }
      });
    },
  });
}
