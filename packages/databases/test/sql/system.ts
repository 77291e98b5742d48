import type { TestDatabase } from '@rxactly/testing/servers/index';
import type { SqlDatabase, SqlOptions } from 'rxactly/postgres';
import { afterAll, beforeAll } from 'vitest';
import type { Rig } from '../support/rig';
import type { Backend } from '../support/sink-suite';
import { openWire } from '../support/wire';

export interface Driver {
  start(): Promise<TestDatabase>;
  pool(url: string, size: number): any;
  wrap(pool: any, options?: SqlOptions): SqlDatabase<any>;
  connect(pool: any): Promise<any>;
  /** Parameters are written as `?`, and quoted names with `"`. */
  rows(on: any, text: string, values?: unknown[]): Promise<any[]>;
  /** Follows an INSERT into a table of `account` and `cents`. */
  addUp(table: string): string;
}

/** A server for this test file. `db` reaches it through the wire, and `query` directly. */
export function sqlSystem(driver: Driver) {
  let server: TestDatabase;
  let wire: Awaited<ReturnType<typeof openWire>>;
  let pool: any;
  let direct: any;
  beforeAll(async () => {
    server = await driver.start();
    wire = await openWire(server.url);
    pool = driver.pool(wire.url, 12);
    direct = driver.pool(server.url, 12);
    await driver.wrap(direct).ready();
  });
  afterAll(async () => {
    wire.close();
    await server.stop();
    await Promise.allSettled([pool.end(), direct.end()]);
  });
  const db = driver.wrap(() => pool);
  const query = (text: string, values?: unknown[]) => driver.rows(direct, text, values);

  async function accounts({ name }: Pick<Rig, 'name'>) {
    await query(`CREATE TABLE ${name} (account VARCHAR(20) PRIMARY KEY, cents INT NOT NULL CHECK (cents < 10000000))`);
    return {
      add: (tx: any, account: string | null, cents: number) =>
        driver.rows(tx, `INSERT INTO ${name} VALUES (?, ?) ${driver.addUp(name)}`, [account, cents]),
      totals: async () =>
        Object.fromEntries((await query(`SELECT * FROM ${name}`)).map(({ account, cents }) => [account, cents])),
    };
  }

  const backend: Backend = {
    wire: () => wire,
    commit: /COMMIT/,
    crash: () => server.crash(),
    async books(rig) {
      const { name } = rig;
      const { add, totals } = await accounts(rig);
      return {
        totals,
        credit: (options, hook) =>
          db.sink({ name: 'credit', ...options }, async (records, tx, context) => {
            for (const { key, value } of records) await add(tx, key, value.cents);
            await hook?.(
              records.map(({ value }) => value),
              context,
            );
          }),
        async backUp() {
          await query(`CREATE TABLE ${name}_totals AS SELECT * FROM ${name}`);
          await query(`CREATE TABLE ${name}_positions AS SELECT * FROM rxactly_positions WHERE app = '${name}'`);
          return () =>
            db.transaction(async (tx) => {
              await tx.query(`DELETE FROM rxactly_positions WHERE app = '${name}'`);
              await tx.query(`INSERT INTO rxactly_positions SELECT * FROM ${name}_positions`);
              await tx.query(`DELETE FROM ${name}`);
              await tx.query(`INSERT INTO ${name} SELECT * FROM ${name}_totals`);
            });
        },
      };
    },
  };

  /** A transaction of the user's own. */
  async function begin(on = direct) {
    const tx = await driver.connect(on);
    await tx.query('BEGIN');
    const end = (statement: string) => () => tx.query(statement).finally(() => tx.release());
    return { tx, commit: end('COMMIT'), rollBack: end('ROLLBACK') };
  }

  return { ...driver, db, query, accounts, backend, begin, url: () => server.url, direct: () => direct };
}

export type SqlSystem = ReturnType<typeof sqlSystem>;
