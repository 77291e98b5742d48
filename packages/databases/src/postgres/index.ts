import { ConfigError } from '@rxactly/core/errors';
import type { Pool, PoolClient } from 'pg';
import { type Lazy, resolverOf } from '../lazy';
import { type SqlDatabase, sqlDatabase, type SqlOptions } from '../sql/database';
import { isPool, postgresDialect } from './dialect';

export type * from '../sql/index';

/**
 * Sinks, inboxes and outboxes in PostgreSQL, on a pool of `pg` that stays yours to end.
 *
 * @example const db = postgres(new Pool({ connectionString }));
 */
export function postgres(pool: Lazy<Pool>, options: SqlOptions = {}): SqlDatabase<PoolClient> {
  return sqlDatabase('postgres()', postgresDialect(resolverOf(pool, adopt)), options);
}

function adopt(pool: Pool): Pool {
  if (!isPool(pool)) throw new ConfigError('postgres() needs a Pool of pg, since each transaction takes a connection.');
  // The pool reports an idle connection that the server has closed, which with no listener ends the process.
  if (pool.listenerCount('error') === 0) pool.on('error', () => {});
  return pool;
}
