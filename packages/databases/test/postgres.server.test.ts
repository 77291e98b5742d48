import { startPostgres } from '@rxactly/testing/servers/index';
import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/node-postgres';
import { Kysely, PostgresDialect } from 'kysely';
import { Pool } from 'pg';
import { postgres } from 'rxactly/postgres';
import { expect, it } from 'vitest';
import { handlerSuite } from './sql/handler-suite';
import { inboxSuite } from './sql/inbox-suite';
import { outboxSuite } from './sql/outbox-suite';
import { sqlSystem } from './sql/system';
import { mirrorScene, upsertSuite } from './sql/upsert-suite';
import { rig } from './support/rig';
import { sinkSuite } from './support/sink-suite';

const system = sqlSystem({
  start: startPostgres,
  pool: (connectionString, max) => new Pool({ connectionString, max, options: '-c deadlock_timeout=50' }),
  wrap: postgres,
  connect: (pool) => pool.connect(),
  async rows(on, text, values) {
    let count = 0;
    return (
      await on.query(
        text.replace(/\?/g, () => `$${++count}`),
        values,
      )
    ).rows;
  },
  addUp: (table) => `ON CONFLICT (account) DO UPDATE SET cents = ${table}.cents + EXCLUDED.cents`,
});

sinkSuite(system.backend);
for (const suite of [handlerSuite, upsertSuite, inboxSuite, outboxSuite]) suite(system);

it('upsert sets aside text with a NUL in it', async () => {
  const s = await mirrorScene(system, 'id TEXT PRIMARY KEY, name TEXT');
  s.put('nul', { name: 'a\0b' });
  s.put('z', { name: 'Zoe' });
  await s.run();
  await s.holds([{ id: 'z', name: 'Zoe' }]);
  await s.deadKeys(['nul']);
});

it('notices a COMMIT that is hidden behind another statement', async () => {
  await expect(system.db.transaction((tx) => tx.query('SELECT 1; COMMIT; BEGIN'))).rejects.toThrow(/applied in part/);
});

it('lends its connection to Kysely and Drizzle', async () => {
  const { name } = rig();
  const { totals } = await system.accounts({ name });
  const write = async (tx: any) => {
    const pool = { connect: async () => tx, end: async () => {} };
    const kysely = new Kysely<any>({ dialect: new PostgresDialect({ pool }) });
    await kysely.insertInto(name).values({ account: 'kysely', cents: 1 }).execute();
    await drizzle(tx).execute(drizzleSql`INSERT INTO ${drizzleSql.identifier(name)} VALUES (${'drizzle'}, 2)`);
  };
  await expect(system.db.transaction((tx) => write(tx).then(() => JSON.parse('')))).rejects.toThrow(SyntaxError);
  expect(await totals()).toEqual({});
  await system.db.transaction(write);
  expect(await totals()).toEqual({ kysely: 1, drizzle: 2 });
});
