import assert from 'node:assert/strict';
import { json, run, topology } from 'rxactly';
import { payments, portionsOf } from '../inputs.js';
import { stopwatch, until } from '../stopwatch.js';
import { sumOf } from './durable.js';

const ask = async (pool, sql) => [await pool.query(sql)].flatMap((result) => result.rows ?? result[0]);

function sqlOf(needs, open) {
  return async (servers, table) => {
    const { db, pool } = await open(servers[needs]);
    await pool.query(`CREATE TABLE ${table} (id VARCHAR(40) PRIMARY KEY, cents INT)`);
    return {
      db,
      async close() {
        const [{ total }] = await ask(pool, `SELECT SUM(cents) AS total FROM ${table}`);
        await pool.query(`DROP TABLE ${table}`).finally(() => pool.end());
        return Number(total);
      },
    };
  };
}

/** Each gives the database, and a `close` that tells how many cents it holds. Drivers load only for their own rows. */
const OPENERS = {
  postgres: sqlOf('postgres', async (connectionString) => {
    const pool = new (await import('pg')).Pool({ connectionString });
    return { pool, db: (await import('rxactly/postgres')).postgres(pool) };
  }),
  mysql: sqlOf('mysql', async (uri) => {
    const pool = (await import('mysql2/promise')).createPool({ uri });
    return { pool, db: (await import('rxactly/mysql')).mysql(pool) };
  }),
  async redis({ redis: url }, table) {
    const client = await (await import('redis')).createClient({ url }).connect();
    return {
      db: (await import('rxactly/redis')).redis(client),
      async close() {
        const totals = await client.hVals(table);
        await client.del(table).finally(() => client.close());
        return totals.reduce((sum, cents) => sum + Number(cents), 0);
      },
    };
  },
};

/** `counted` picks the payments whose cents the database must hold in the end. */
function sinking(name, needs, sinkOf, counted = (all) => all) {
  async function measure({ name, servers, stateDir }, count) {
    const table = name.replaceAll(/\W/g, '_');
    const { db, close } = await OPENERS[needs](servers, table);
    const whole = topology(name, ({ from }) => from(payments.topic(count, json())).pipe(sinkOf(db, table)));
    const app = await run(whole, { kafka: servers.kafka, stateDir });
    await app.ready;
    const stop = stopwatch();
    const positions = () => app.status().tasks.flatMap(({ inputs }) => inputs);
    await until(() => app.status().inputs >= count && positions().every(({ lag }) => lag === 0));
    const time = stop();
    await app.stop();
    const all = [...portionsOf(payments, count)].flat().map(({ value }) => value);
    assert.equal(await close(), sumOf(counted(all)).cents);
    return time;
  }
  return { name, needs, size: 10_000, inputs: [payments], measure };
}

const inserting = (db, table) =>
  db.sink({ name: 'rows' }, async (records, tx) => {
    const rows = records.map(({ value }) => `(${Number(value.id)}, ${Number(value.cents)})`);
    await tx.query(`INSERT INTO ${table} VALUES ${rows.join()}`);
  });
const upserting = (db, table) => db.upsert({ name: 'rows', table, key: 'id', columns: ['cents'] });
const lastOfEach = (all) => all.slice(-payments.keys(all.length));

export const databases = [
  ...Object.entries({ PostgreSQL: 'postgres', MySQL: 'mysql' }).flatMap(([title, needs]) => [
    sinking(`${title} sink, one INSERT per batch`, needs, inserting),
    sinking(`${title} upsert`, needs, upserting, lastOfEach),
  ]),
  sinking('Redis sink, one command per record', 'redis', (db, table) =>
    db.sink({ name: 'totals' }, (records, tx) => {
      for (const { key, value } of records) tx.hIncrBy(table, key, value.cents);
    }),
  ),
];
