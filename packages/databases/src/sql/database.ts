import type { Duration, Logger, Operator } from '@rxactly/core';
import { OutageError, OutcomeUnknownError } from '@rxactly/core/errors';
import { defaultLogger } from '@rxactly/core/logger';
import { checkFunction, checkOptionNames } from '@rxactly/core/options';
import { SINK_OPTION_NAMES, type SinkHandler, sinkOperator, type SinkOptions, timeoutOf } from '../sink';
import type { Dialect } from './dialect';
import { type SqlInbox, type SqlInboxOptions, TableInbox } from './sql-inbox';
import { type OutboxOptions, SharedOutbox, type SqlOutbox } from './sql-outbox';
import { SqlSink } from './sql-sink';
import { SqlStore } from './store';
import type { TableOptions } from './tables';
import { upsertHandler, type UpsertOptions } from './upsert';

export interface SqlOptions extends TableOptions {
  /** For the inbox's warnings. Sinks and relays use the app's. */
  readonly logger?: Logger;
}

/** Exactly once into and out of one SQL database. `Tx` is the driver's own connection. It needs no closing. */
export interface SqlDatabase<Tx> {
  /**
   * Ends a pipe. What the handler writes on `tx` commits together with the position in the input.
   *
   * @example
   * db.sink({ name: 'credit' }, async (records, tx) => {
   *   for (const { key, value } of records) await tx.query(CREDIT, [value.cents, key]);
   * })
   */
  sink<K, V>(options: SinkOptions<V>, handler: SinkHandler<K, V, Tx>): Operator<K, V, never, never>;
  /**
   * Ends a pipe, and keeps a table with one row per key. A `null` value deletes the row.
   *
   * @example db.upsert({ name: 'mirror', table: 'customers', key: 'id', columns: ['name', 'email'] })
   */
  upsert<K, V>(options: UpsertOptions<V>): Operator<K, V, never, never>;
  inbox(options: SqlInboxOptions): SqlInbox<Tx>;
  outbox(options: OutboxOptions): SqlOutbox<Tx>;
  /** Commits the work, or none of it. After a deadlock, the work runs again. */
  transaction<T>(work: (tx: Tx) => Promise<T>, options?: { readonly timeout?: Duration }): Promise<T>;
  /** Does now what the first use would: checks rxactly's tables, and creates them if it may. */
  ready(): Promise<void>;
  /** The statements that create rxactly's tables, for a migration. */
  readonly tablesSql: string;
}

export function sqlDatabase<Tx>(owner: string, dialect: Dialect<Tx>, options: SqlOptions): SqlDatabase<Tx> {
  checkOptionNames(owner, options, ['tablePrefix', 'schema', 'createTables', 'logger']);
  const store = new SqlStore(dialect, options, options.logger ?? defaultLogger);
  const sink: SqlDatabase<Tx>['sink'] = (sinkOptions, handler) =>
    sinkOperator(sinkOptions, handler, (setting) => new SqlSink(store, setting));
  return {
    sink,
    upsert(upsertOptions) {
      checkOptionNames('upsert()', upsertOptions, [...SINK_OPTION_NAMES, 'table', 'schema', 'key', 'columns']);
      const { table, schema, key, columns, ...sinkOptions } = upsertOptions;
      return sink(sinkOptions, upsertHandler(dialect, upsertOptions));
    },
    inbox: (inboxOptions) => new TableInbox(store, inboxOptions),
    outbox: (outboxOptions) => new SharedOutbox(store, outboxOptions),
    async transaction(work, limits = {}) {
      checkFunction('transaction()', work);
      checkOptionNames('transaction()', limits, ['timeout']);
      let isCommitting = false;
      try {
        return await store.transaction(({ tx }) => work(tx), {
          timeoutMs: timeoutOf(limits.timeout, 'transaction()'),
          onCommit: () => (isCommitting = true),
          onConflict: () => (isCommitting = false),
        });
      } catch (cause) {
        if (!isCommitting || !(cause instanceof OutageError)) throw cause;
        throw new OutcomeUnknownError(`The transaction may or may not have committed. ${cause.message}`, { cause });
      }
    },
    ready: () => store.tables.ready(),
    tablesSql: store.tables.statements.map((statement) => `${statement};\n`).join('\n'),
  };
}
