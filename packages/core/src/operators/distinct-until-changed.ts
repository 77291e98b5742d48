import { isDeepStrictEqual } from 'node:util';
import { filter } from 'rxjs';
import type { KeyedRecord } from '../records/stream-record';
import { store } from '../state/store';
import type { Operator } from '../topology/operator';
import { defineOperator } from './define-operator';
import { type StateOptions, stateOptionsOf } from './state-options';
import { synchronous } from './synchronous';

type IsSame<T> = (previous: T, current: T) => boolean;
type Select<K, V, T> = (value: V, record: KeyedRecord<K, V>) => T;

/**
 * Drops a record that is the same as the last one that its key let through. By default it compares contents, since no
 * decoded object is ever `===` another.
 *
 * @example distinctUntilChanged(undefined, (order) => order.status, { name: 'status' })
 */
export function distinctUntilChanged<K, V>(options: StateOptions<NoInfer<V>>): Operator<K, V>;
export function distinctUntilChanged<K, V>(isSame: IsSame<V>, options: StateOptions<NoInfer<V>>): Operator<K, V>;
export function distinctUntilChanged<K, V, T>(
  isSame: IsSame<T> | undefined,
  select: Select<K, V, T>,
  options: StateOptions<NoInfer<T>>,
): Operator<K, V>;
export function distinctUntilChanged<K, V>(...all: unknown[]): Operator<K, V> {
  const kind = 'distinctUntilChanged';
  const definition = store(stateOptionsOf(kind, all.at(-1) as StateOptions<unknown>));
  const [isSame = hasSameContents, select = (value: V): unknown => value] = all.slice(0, -1) as [
    IsSame<unknown>?,
    Select<K, V, unknown>?,
  ];
  const checkSame = synchronous(kind, isSame);
  const checkSelected = synchronous(kind, select);

  return defineOperator<K, V>({
    kind,
    name: definition.name,
    keyed: true,
    stores: [definition],
    create(context) {
      const last = context.store(definition);
      return filter((record) => {
        const current = checkSelected(select(record.value, record));
        const previous = last.get(record);
        if ((previous !== undefined || last.has(record)) && checkSame(isSame(previous, current))) return false;
        last.set(record, current);
        return true;
      });
    },
  });
}

function hasSameContents(previous: unknown, current: unknown): boolean {
  return previous === current || isDeepStrictEqual(previous, current);
}
