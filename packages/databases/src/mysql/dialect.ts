import type { PoolConnection as CallbackConnection } from 'mysql2';
import type { Pool, PoolConnection, ResultSetHeader } from 'mysql2/promise';
import { type Connection, type Dialect, type ErrorKind, isBadValue, poolError, type Query } from '../sql/dialect';
import { raw, render, type Sql, sql } from '../sql/sql';
import { isTable, mirror, quote } from './mirror';

/** A deadlock; a row or a table that changed after the snapshot was taken. */
const CONFLICTS = [1213, 1020, 1412];
const OUTAGES = [
  // Disk, memory and connections are used up.
  ...[1021, 1030, 1037, 1041, 1114, 1135, 1203, 1206, 1226, 1461, 1637],
  // Waited too long, or was killed.
  ...[1205, 1317, 1927, 1969, 3024, 4031],
  // The server is read-only, or replication refused the commit.
  ...[1180, 1290, 1792, 1836, 3100, 3101],
];
const NO_SUCH_SAVEPOINT = 1305;
/** Larger statements vary with their number of rows, and the server keeps only so many prepared. */
const MOST_VALUES_TO_KEEP = 8;

export function mysqlDialect(pool: () => Pool): Dialect<PoolConnection> {
  return {
    system: 'MySQL',
    connect: async () => connectionOf(await pool().getConnection()),
    queryOn,
    kindOf,
    // DDL and a few more commit implicitly.
    endsTransaction:
      /^(?:begin|start|commit|rollback|xa|(?:create|drop)(?!\s+(?:or\s+replace\s+)?temporary\b)|alter|truncate|rename|lock|unlock|grant|revoke|analyze|optimize|repair|flush|set\b[^]*?\bautocommit)\b/i,
    quote,
    now: raw("(TIMESTAMPDIFF(MICROSECOND, '1970-01-01', UTC_TIMESTAMP(3)) DIV 1000)"),
    // Not INSERT IGNORE, which hides other errors too.
    orLock: (_keys, column) => raw(`ON DUPLICATE KEY UPDATE ${column} = ${column}`),
    byPrimaryKey: raw('FORCE INDEX (PRIMARY)'),
    deleteFrom: (table) => sql`DELETE ${table} FROM ${table} FORCE INDEX (PRIMARY)`,
    hasTable: async (query, table) =>
      (await query(sql`SELECT 1 FROM information_schema.tables WHERE ${isTable(table)}`)).rows.length > 0,
    types: {
      name: 'VARCHAR(500) CHARACTER SET ascii COLLATE ascii_bin',
      serial: 'BIGINT NOT NULL AUTO_INCREMENT',
      bytes: 'LONGBLOB',
      text: 'LONGTEXT CHARACTER SET ascii',
    },
    createTable({ table, columns, index }) {
      const lines = [...columns, ...(index ? [`INDEX ${index.name} (${index.columns})`] : [])];
      return [`CREATE TABLE IF NOT EXISTS ${table} (\n  ${lines.join(',\n  ')}\n) ENGINE = InnoDB`];
    },
    mirror,
  };
}

export function isPool(value: unknown): boolean {
  return typeof (value as Pool | undefined)?.getConnection === 'function';
}

function kindOf(error: unknown): ErrorKind {
  const { errno = 0, sqlState, fatal } = error as { errno?: number; sqlState?: string; fatal?: boolean };
  if (sqlState === undefined) return isBadValue(error) && !fatal ? 'data' : 'outage';
  if (CONFLICTS.includes(errno)) return 'conflict';
  // A refusal at connecting may come with no state.
  if (OUTAGES.includes(errno) || sqlState === '' || sqlState.startsWith('08')) return 'outage';
  return /^(?:28|3D|42|21S)/.test(sqlState) ? 'setup' : 'data';
}

function queryOn(given: PoolConnection | CallbackConnection): Query {
  if (isPool(given) || typeof given?.execute !== 'function') throw poolError();
  const connection = ('promise' in given ? given.promise() : given) as PoolConnection;
  return async <R>(statement: Sql) => {
    const { text, values } = render(statement, () => '?');
    const options = { sql: text, rowsAsArray: false, nestTables: false };
    try {
      // Prepared, since query() would only escape the values, in a way that depends on the server's mode.
      const [result] = await (values.length > 0
        ? connection.execute(options, values as [])
        : connection.query(options));
      return Array.isArray(result) ? { rows: result as R[], count: 0 } : { rows: [], count: result.affectedRows };
    } finally {
      if (values.length > MOST_VALUES_TO_KEEP) connection.unprepare(options);
    }
  };
}

function connectionOf(connection: PoolConnection): Connection<PoolConnection> {
  const core = connection.connection as unknown as CallbackConnection;
  // The next statement fails too, which is where it is dealt with.
  const ignore = (): void => {};
  let isChanged = false;
  core.on('error', ignore);
  const giveBack = (): void => {
    core.off('error', ignore);
    connection.release();
  };
  return {
    query: queryOn(connection),
    async begin(idleMs) {
      // A deadlock ends the transaction, and with autocommit the statements queued behind it would each commit.
      await connection.query(
        'SET @rxactly_wait = @@SESSION.wait_timeout, @rxactly_autocommit = @@SESSION.autocommit, ' +
          `SESSION wait_timeout = ${Math.ceil(idleMs / 1000)}, SESSION autocommit = 0`,
      );
      isChanged = true;
      await connection.query('SAVEPOINT rxactly_open');
    },
    guarded: (guard) => guard.wrap(core).promise() as PoolConnection,
    async commit() {
      try {
        await connection.query('RELEASE SAVEPOINT rxactly_open');
      } catch (error) {
        if ((error as { errno?: number }).errno === NO_SUCH_SAVEPOINT) return false;
        throw error;
      }
      await connection.query('COMMIT');
      return true;
    },
    rollBack: async () => (await connection.query<ResultSetHeader>('ROLLBACK'))[0].warningStatus === 0,
    release() {
      if (!isChanged) return giveBack();
      connection
        .query('SET SESSION wait_timeout = @rxactly_wait, SESSION autocommit = @rxactly_autocommit')
        .then(giveBack, () => connection.destroy());
    },
    destroy: () => connection.destroy(),
  };
}
