import type { Codec } from '../codecs/codec';
import { ConfigError } from '../errors';
import { joinByForeignKey } from '../joins/foreign-key';
import type { JoinType } from '../joins/sides';
import { joinTables } from '../joins/table-table';
import { map } from '../operators/map';
import { type StateOptions, stateOptionsOf } from '../operators/state-options';
import { synchronous } from '../operators/synchronous';
import { type Stream, streamOf } from '../topology/stream';
import { regroup, type RegroupOptions } from './regroup';
import { type Change, checkRow } from './rows';
import { derived, type RowKey, type View } from './view';

/** A result of `null` means that there is no joined row. */
export type RowJoiner<K, L, R, Out> = (left: L, right: R, of: RowKey<K>) => Out;

export interface ForeignKeyOptions<K, V, K2, Out> extends StateOptions<NoInfer<Out>> {
  /** The key of the other table's row that this row refers to, if it refers to any. */
  readonly on: (row: V, of: RowKey<K>) => NoInfer<K2> | null | undefined;
}

/** The latest row of each key. Functions over rows must depend on nothing but the row and its key. */
export interface Table<K, V> {
  /** The rows that pass. One that ceases to pass is deleted. */
  filter<R extends V>(test: (row: V, of: RowKey<K>) => row is R): Table<K, R>;
  filter(test: (row: V, of: RowKey<K>) => boolean): Table<K, V>;
  /** Replaces each row. A result of `null` deletes it. */
  map<R>(project: (row: V, of: RowKey<K>) => R): Table<K, NonNullable<R>>;
  /** Every change, with `null` for a deletion. */
  toStream(): Stream<K, V | null>;

  /**
   * Aggregates the rows by another key. When a row changes or goes, its old value is first subtracted from its group.
   * Groups are text unless a `key` codec is given.
   *
   * @example orders.regroup({ name: 'owed', by: (o) => o.customer, seed: 0, add: (sum, o) => sum + o.cents, subtract: (sum, o) => sum - o.cents })
   */
  regroup<G, S>(options: RegroupOptions<K, V, G, S> & { readonly key: Codec<G> }): Table<G, NonNullable<S>>;
  regroup<S>(options: RegroupOptions<K, V, string, S>): Table<string, NonNullable<S>>;

  /**
   * The rows that have a partner in the other table: the row of the same key, or the one that `on` names.
   *
   * @example orders.join(customers, (order, customer) => ({ ...order, customer }), { name: 'full', on: (o) => o.customer })
   */
  join<K2, V2, R>(
    other: Table<K2, V2>,
    joiner: RowJoiner<K, V, V2, R>,
    options: ForeignKeyOptions<K, V, K2, R>,
  ): Table<K, NonNullable<R>>;
  join<V2, R>(
    other: Table<K, V2>,
    joiner: RowJoiner<K, V, V2, R>,
    options: StateOptions<NoInfer<R>>,
  ): Table<K, NonNullable<R>>;

  /** As `join`, but also the rows with no partner, for which the joiner gets `null`. */
  leftJoin<K2, V2, R>(
    other: Table<K2, V2>,
    joiner: RowJoiner<K, V, V2 | null, R>,
    options: ForeignKeyOptions<K, V, K2, R>,
  ): Table<K, NonNullable<R>>;
  leftJoin<V2, R>(
    other: Table<K, V2>,
    joiner: RowJoiner<K, V, V2 | null, R>,
    options: StateOptions<NoInfer<R>>,
  ): Table<K, NonNullable<R>>;

  /** A row for each key that either table has. */
  outerJoin<V2, R>(
    other: Table<K, V2>,
    joiner: RowJoiner<K, V | null, V2 | null, R>,
    options: StateOptions<NoInfer<R>>,
  ): Table<K, NonNullable<R>>;
}

type Any = Table<unknown, unknown>;
type AnyJoiner = RowJoiner<unknown, unknown, unknown, unknown>;
type AnyJoinOptions = Partial<ForeignKeyOptions<unknown, unknown, unknown, unknown>> & StateOptions<unknown>;
type OverRow = (row: unknown, of: RowKey<unknown>) => unknown;

const views = new WeakMap<object, View>();

export function viewBehind(table: object): View | undefined {
  return views.get(table);
}

export function tableOf<K, V>(view: View): Table<K, V> {
  const joining = (kind: string, type: JoinType) => (other: object, joiner: AnyJoiner, options: AnyJoinOptions) => {
    const right = viewBehind(other);
    if (!right) throw new ConfigError(`A table's ${kind}() needs another table, as made by table().`);
    const state = stateOptionsOf(kind, options, ...(type === 'outer' ? [] : ['on']));
    const check = synchronous(kind, joiner);
    const join = { kind, type, state, joiner: ((...all) => check(joiner(...all))) satisfies AnyJoiner as AnyJoiner };
    return tableOf('on' in options ? joinByForeignKey(view, right, join, options.on!) : joinTables(view, right, join));
  };
  const table = {
    filter(test: OverRow) {
      const check = synchronous('filter', test);
      return tableOf(derived(view, 'filter', (row, of) => (check(test(row, of)) ? row : null)));
    },
    map(project: OverRow) {
      const check = synchronous('map', project);
      return tableOf(derived(view, 'map', (row, of) => checkRow(check(project(row, of)))));
    },
    toStream: () => streamOf<unknown, Change<unknown>>(view.changes).pipe(map(({ row }) => row)),
    regroup: (options: Parameters<typeof regroup>[1]) => tableOf(regroup(view, options)),
    join: joining('join', 'inner'),
    leftJoin: joining('leftJoin', 'left'),
    outerJoin: joining('outerJoin', 'outer'),
  } satisfies Record<keyof Any, unknown>;
  views.set(table, view);
  return table as unknown as Table<K, V>;
}
