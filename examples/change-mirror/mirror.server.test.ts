import { startPostgres, type TestDatabase } from '@rxactly/testing/servers/index';
import { Pool } from 'pg';
import { bytes, topic } from 'rxactly';
import { testApp } from 'rxactly/testing';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { changes, mirror, TABLE } from './mirror';

let server: TestDatabase;
let pool: Pool;
beforeAll(async () => {
  server = await startPostgres();
  pool = new Pool({ connectionString: server.url });
  await pool.query(TABLE);
});
afterAll(() => pool.end().then(() => server.stop()));

it('mirrors a snapshot, updates and deletes through a crash, and sets aside a row that the table refuses', async () => {
  const app = await testApp(mirror, { deps: { pool }, partitions: 2, patience: '60s' });
  const change = (op: 'r' | 'c' | 'u', id: number, name: string, email?: string) => ({
    key: { id },
    value: { op, after: { id, name, email } },
  });
  await app.send(changes, [change('r', 1, 'Ann', 'ann@example.com'), change('r', 2, 'Bob'), change('c', 3, 'Cy')]);
  await app.crash();
  await app.send(changes, [
    change('u', 1, 'Ann Lee'),
    { key: { id: 2 }, value: { op: 'd' } },
    { key: { id: 2 }, value: null },
    change('c', 4, 'No\0NUL'),
    { key: { id: 3 }, value: { op: 'd' } },
    change('c', 3, 'Cyril', 'cy@example.com'),
  ]);

  expect((await pool.query('SELECT * FROM customers ORDER BY id')).rows).toEqual([
    { id: 1, name: 'Ann Lee', email: null },
    { id: 3, name: 'Cyril', email: 'cy@example.com' },
  ]);
  const letters = topic('customer-mirror-dead', { key: changes.key, value: bytes() });
  expect(app.read(letters).map(({ key }) => key)).toEqual([{ id: 4 }]);
  await app.stop();
});
