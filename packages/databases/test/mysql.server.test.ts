import { startMysql } from '@rxactly/testing/servers/index';
import { sql as drizzleSql } from 'drizzle-orm';
import { drizzle } from 'drizzle-orm/mysql2';
import { Kysely, MysqlDialect } from 'kysely';
import { createPool as createCallbackPool } from 'mysql2';
import { createPool } from 'mysql2/promise';
import { mysql } from 'rxactly/mysql';
import { expect, it } from 'vitest';
import { handlerSuite } from './sql/handler-suite';
import { inboxSuite } from './sql/inbox-suite';
import { outboxSuite } from './sql/outbox-suite';
import { sqlSystem } from './sql/system';
import { mirrorScene, upsertSuite } from './sql/upsert-suite';
import { rig } from './support/rig';
import { sinkSuite } from './support/sink-suite';

const system = sqlSystem({
  start: startMysql,
  pool: (uri, connectionLimit) => createPool({ uri, connectionLimit }),
  wrap: mysql,
  connect: (pool) => pool.getConnection(),
  rows: async (on, text, values) => (await on.query(text.replaceAll('"', '`'), values))[0],
  addUp: () => 'ON DUPLICATE KEY UPDATE cents = cents + VALUES(cents)',
});

sinkSuite(system.backend);
for (const suite of [handlerSuite, upsertSuite, inboxSuite, outboxSuite]) suite(system);

it("upsert lets no key change the row of one that the table's collation takes for the same", async () => {
  const s = await mirrorScene(system, 'id VARCHAR(9) CHARACTER SET latin1 PRIMARY KEY, name TEXT');
  s.put('é', { name: 'first' });
  s.put('É', { name: 'second' });
  await s.run();
  await s.deadKeys(['É']);
  expect(s.raw('dead')[0].headers.get('rxactly.error')).toMatch(/collides/);
  s.put('É', null);
  s.put('z', { name: 'last' });
  await s.holds([
    { id: 'é', name: 'first' },
    { id: 'z', name: 'last' },
  ]);
  s.put('é', null);
  await s.holds([{ id: 'z', name: 'last' }]);
});

it('refuses DDL, which would commit, and notices a procedure that commits', async () => {
  const { db, query } = system;
  await expect(db.transaction((tx) => tx.query('CREATE TABLE made (id INT)'))).rejects.toThrow(/CREATE would end/);
  await query('CREATE PROCEDURE sly() COMMIT');
  await expect(db.transaction((tx) => tx.query('CALL sly()'))).rejects.toThrow(/applied in part/);
});

it('stops at a table that cannot roll back', async () => {
  await system.query('CREATE TABLE plain (id INT) ENGINE = MyISAM');
  const failing = system.db.transaction((tx) => tx.query('INSERT INTO plain VALUES (1)').then(() => JSON.parse('')));
  await expect(failing).rejects.toThrow(/must be InnoDB/);
});

it('takes a pool with callbacks, and gives its connections back as they were', async () => {
  const pool = createCallbackPool({ uri: system.url(), connectionLimit: 1 });
  const settings = () => system.rows(pool.promise(), 'SELECT @@wait_timeout, @@autocommit, CONNECTION_ID()');
  const before = await settings();
  await mysql(pool).transaction((tx) => tx.query('SELECT 1'));
  await mysql(pool)
    .transaction((tx) => tx.query('nonsense'))
    .catch(() => {});
  expect(await settings()).toEqual(before);
  await pool.promise().end();
});

it('lends its connection to Kysely and Drizzle', async () => {
  const { name } = rig();
  const { totals } = await system.accounts({ name });
  const write = async (tx: any) => {
    const pool = { getConnection: (give: any) => give(null, tx.connection), end: () => {} };
    const kysely = new Kysely<any>({ dialect: new MysqlDialect({ pool }) });
    await kysely.insertInto(name).values({ account: 'kysely', cents: 1 }).execute();
    await drizzle(tx).execute(drizzleSql`INSERT INTO ${drizzleSql.identifier(name)} VALUES (${'drizzle'}, 2)`);
  };
  await expect(system.db.transaction((tx) => write(tx).then(() => JSON.parse('')))).rejects.toThrow(SyntaxError);
  expect(await totals()).toEqual({});
  await system.db.transaction(write);
  expect(await totals()).toEqual({ kysely: 1, drizzle: 2 });
});
