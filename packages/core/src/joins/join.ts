import { ConfigError } from '../errors';
import { synchronous } from '../operators/synchronous';
import { checkOptionNames } from '../options';
import type { StreamRecord } from '../records/stream-record';
import { GlobalRows, type GlobalTable } from '../tables/global-rows';
import { type Table, viewBehind } from '../tables/table';
import type { AnyOperator, Operator } from '../topology/operator';
import type { Stream } from '../topology/stream';
import { joinGlobalTable, joinTable } from './lookup';
import type { JoinType, StreamJoin } from './sides';
import { joinStream, type JoinWindowOptions } from './stream-stream';

export interface LookupOptions<K, V, K2> {
  /** The key to look up, if there is one. */
  readonly on: (value: NonNullable<V>, record: StreamRecord<K, V>) => NoInfer<K2> | null | undefined;
}

/** `Missing` is what the joiner gets in place of a partner. */
export interface Join<Missing> {
  <K, V, V2, R>(
    table: Table<K, V2> | GlobalTable<K, V2>,
    joiner: (value: NonNullable<V>, row: V2 | Missing, record: StreamRecord<K, V>) => R,
  ): Operator<K, V, K, R>;
  <K, V, K2, V2, R>(
    table: GlobalTable<K2, V2>,
    joiner: (value: NonNullable<V>, row: V2 | Missing, record: StreamRecord<K, V>) => R,
    options: LookupOptions<K, V, K2>,
  ): Operator<K, V, K, R>;
  <K, V, V2, R>(
    stream: Stream<K, V2>,
    joiner: (value: NonNullable<V>, other: NonNullable<V2> | Missing, record: StreamRecord<K, V | V2>) => R,
    options: JoinWindowOptions,
  ): Operator<K, V, K, R>;
}

export type OuterJoin = <K, V, V2, R>(
  stream: Stream<K, V2>,
  joiner: (value: V | null, other: V2 | null, record: StreamRecord<K, V | V2>) => R,
  options: JoinWindowOptions,
) => Operator<K, V, K, R>;

/**
 * Pairs each record with its key's row of a table, or with each record of its key that another stream has within a
 * window of time. A record with no partner has no result.
 *
 * @example join(accounts, (payment, account) => ({ ...payment, tier: account.tier }))
 * @example join(from(payments), (order, payment) => ({ order, payment }), { name: 'paid', after: '1h', grace: '1m' })
 */
export const join = joining('join', 'inner') as Join<never>;

/** As `join`, but a record with no partner is paired with `null`: at once for a table, or when its window is over. */
export const leftJoin = joining('leftJoin', 'left') as Join<null>;

/** As `leftJoin` of two streams, for the records of both. */
export const outerJoin = joining('outerJoin', 'outer') as OuterJoin;

function joining(kind: string, type: JoinType): unknown {
  return (other: object, callback: StreamJoin['joiner'], options?: object): AnyOperator => {
    const check = synchronous(kind, callback);
    const join: StreamJoin = { kind, type, joiner: (left, right, record) => check(callback(left, right, record)) };
    if ('pipe' in Object(other)) return joinStream(other, join, (options ?? {}) as JoinWindowOptions);

    const view = viewBehind(other);
    if (!view && !(other instanceof GlobalRows))
      throw new ConfigError(`${kind}() needs what from(), table() or globalTable() gives, not a topic.`);
    if (type === 'outer') throw new ConfigError('outerJoin() joins two streams. For a table, use leftJoin().');
    if (view && options !== undefined) {
      throw new ConfigError(
        `${kind}() with a table takes no options. To look up by something other than the record's key, put keyBy ` +
          'before it, or use a globalTable.',
      );
    }
    if (view) return joinTable(view, join);
    if (options === undefined) return joinGlobalTable(other as GlobalRows, join, undefined);
    checkOptionNames(`${kind}() with a global table`, options, ['on']);
    const { on } = options as LookupOptions<unknown, unknown, unknown>;
    synchronous(kind, on);
    return joinGlobalTable(other as GlobalRows, join, (value, record) => check(on(value!, record)));
  };
}
