import type { Pool, PoolClient, QueryResult } from 'pg';
import {
  type Connection,
  type Dialect,
  type ErrorKind,
  isBadValue,
  type Mirror,
  type MirroredTable,
  poolError,
  qualified,
  type Query,
  quoted,
} from '../sql/dialect';
import { list, raw, render, type Sql, sql, tuples } from '../sql/sql';

/** By SQLSTATE, or else by its class. */
const KINDS: Record<string, ErrorKind | undefined> = {
  ...{ '40001': 'conflict', '40P01': 'conflict' },
  // Connections, resources, shutdowns and timeouts, I/O, internal faults; a standby, our idle timeout, a lock timeout.
  ...{ '08': 'outage', '53': 'outage', '57': 'outage', '58': 'outage', XX: 'outage' },
  ...{ '25006': 'outage', '25P03': 'outage', '25P04': 'outage', '55P03': 'outage' },
  // Passwords, a missing database or schema, syntax and permissions; DDL that refuses a transaction.
  ...{ '28': 'setup', '3D': 'setup', '3F': 'setup', '42': 'setup', '25001': 'setup' },
};

const quote = (name: string): Sql => quoted(name, '"');

export function postgresDialect(pool: () => Pool): Dialect<PoolClient> {
  return {
    system: 'PostgreSQL',
    connect: async () => connectionOf(await pool().connect()),
    queryOn,
    kindOf(error) {
      const { code, severity, message } = error as { code?: string; severity?: string; message?: string };
      if (!code || !severity) return isBadValue(error) ? 'data' : 'outage';
      // PgBouncer reports a server that is down with the same code.
      if (code === '08P01' && message?.startsWith('bind message')) return 'setup';
      return KINDS[code] ?? KINDS[code.slice(0, 2)] ?? 'data';
    },
    endsTransaction: /^(?:begin|start|commit|end|rollback|abort|prepare\s+transaction)\b/i,
    quote,
    now: raw('CAST(EXTRACT(EPOCH FROM statement_timestamp()) * 1000 AS BIGINT)'),
    orLock: (keys, column) => raw(`ON CONFLICT (${keys}) DO UPDATE SET ${column} = EXCLUDED.${column} WHERE false`),
    byPrimaryKey: raw(''),
    deleteFrom: (table) => sql`DELETE FROM ${table}`,
    hasTable: async (query, table) =>
      (await query(sql`SELECT 1 WHERE to_regclass(${qualified({ quote }, table)}) IS NOT NULL`)).rows.length > 0,
    types: { name: 'TEXT COLLATE "C"', serial: 'BIGINT GENERATED ALWAYS AS IDENTITY', bytes: 'BYTEA', text: 'TEXT' },
    createTable: ({ table, columns, index }) => [
      `CREATE TABLE IF NOT EXISTS ${table} (\n  ${columns.join(',\n  ')}\n)`,
      ...(index ? [`CREATE INDEX IF NOT EXISTS ${index.name} ON ${table} (${index.columns})`] : []),
    ],
    lockForCreation: raw("SELECT pg_advisory_xact_lock(hashtext('rxactly tables'))"),
    mirror,
  };
}

export function isPool(value: unknown): boolean {
  return typeof (value as Pool | undefined)?.totalCount === 'number';
}

function queryOn(client: PoolClient): Query {
  if (isPool(client) || typeof client?.query !== 'function') throw poolError();
  return async <R>(statement: Sql) => {
    const { text, values } = render(statement, (number) => `$${number}`);
    const { rows, rowCount } = await client.query(text, values);
    return { rows: rows as R[], count: rowCount ?? 0 };
  };
}

function connectionOf(client: PoolClient): Connection<PoolClient> {
  // The next statement fails too, which is where it is dealt with.
  const ignore = (): void => {};
  client.on('error', ignore);
  return {
    query: queryOn(client),
    async begin(idleMs) {
      await client.query(
        `BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${idleMs}; SET LOCAL rxactly.open = on`,
      );
    },
    guarded: (guard) => guard.wrap(client),
    async commit() {
      // In a transaction that has failed, COMMIT alone would succeed and roll back. The SELECT fails there.
      const results = await client.query("SELECT 1 WHERE current_setting('rxactly.open') = 'on'; COMMIT");
      const [check, commit] = results as unknown as QueryResult[];
      return check.rowCount === 1 && commit.command === 'COMMIT';
    },
    rollBack: () => client.query('ROLLBACK').then(() => true),
    release() {
      client.off('error', ignore).release();
    },
    destroy: () => client.release(true),
  };
}

async function mirror(query: Query, { keys, columns, ...table }: MirroredTable): Promise<Mirror> {
  const { rows } = await query(sql`
    SELECT attname FROM pg_attribute
    WHERE attrelid = CAST(${qualified({ quote }, table)} AS regclass) AND atttypid IN ('json'::regtype, 'jsonb'::regtype)`);
  const key = list(keys.map(quote));
  const changes = columns.map((column) => sql`${quote(column)} = EXCLUDED.${quote(column)}`);
  const action = changes.length > 0 ? sql`UPDATE SET ${list(changes)}` : raw('NOTHING');
  return {
    // pg writes an array as one of PostgreSQL's, and an empty one would read as a JSON object.
    toParameter: [...keys, ...columns].map((column) =>
      rows.some(({ attname }) => attname === column)
        ? (value) => (Array.isArray(value) ? JSON.stringify(value) : value)
        : (value) => value,
    ),
    upsert: (query, insert) => query(sql`${insert} ON CONFLICT (${key}) DO ${action}`),
    matching: (part) => sql`(${key}) IN (${tuples(part)})`,
  };
}
