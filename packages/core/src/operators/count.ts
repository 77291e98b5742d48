import { checkOptionNames } from '../options';
import type { StreamRecord } from '../records/stream-record';
import type { Operator } from '../topology/operator';
import { compose } from './compose';
import { filter } from './filter';
import { scan } from './scan';
import type { NamedOptions } from './state-options';

type Test<K, V> = (value: V, record: StreamRecord<K, V>) => boolean;

/**
 * Counts each key's records, or those that pass a test. A topic never ends, so it emits each time the count goes up.
 *
 * @example count((payment) => payment.status === 'declined', { name: 'declines' })
 */
export function count<K, V>(options: NamedOptions): Operator<K, V, K, number>;
export function count<K, V>(test: Test<K, V>, options: NamedOptions): Operator<K, V, K, number>;
export function count<K, V>(...all: [NamedOptions] | [Test<K, V>, NamedOptions]): Operator<K, V, K, number> {
  const options = all.at(-1) as NamedOptions;
  checkOptionNames('count()', options, ['name']);
  const counter = scan<K, V, number>((soFar) => soFar + 1, 0, options);
  return all.length === 1 ? counter : compose(filter(all[0]), counter);
}
