import { ConfigError } from '@rxactly/core/errors';
import type { Pool as CallbackPool } from 'mysql2';
import type { Pool, PoolConnection } from 'mysql2/promise';
import { type Lazy, resolverOf } from '../lazy';
import { type SqlDatabase, sqlDatabase, type SqlOptions } from '../sql/database';
import { isPool, mysqlDialect } from './dialect';

export type * from '../sql/index';

/**
 * Sinks, inboxes and outboxes in MySQL or MariaDB, on a pool of `mysql2` that stays yours to end.
 *
 * @example const db = mysql(createPool({ uri }));
 */
export function mysql(pool: Lazy<Pool | CallbackPool>, options: SqlOptions = {}): SqlDatabase<PoolConnection> {
  return sqlDatabase('mysql()', mysqlDialect(resolverOf(pool, adopt)), options);
}

function adopt(pool: Pool | CallbackPool): Pool {
  if (!isPool(pool))
    throw new ConfigError('mysql() needs a pool of mysql2, since each transaction takes a connection.');
  return 'promise' in pool ? pool.promise() : pool;
}
