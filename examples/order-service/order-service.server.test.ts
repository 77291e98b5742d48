import {
  freePort,
  outputOf,
  sharedBrokers,
  startPostgres,
  startProgram,
  temporaryFolder,
} from '@rxactly/testing/servers/index';
import { randomInt, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Pool } from 'pg';
import { expect, it, onTestFinished, vi } from 'vitest';
import { CREDIT_CENTS } from './topologies';

const PARTS = ['api', 'cashier', 'books'];
const patiently = { timeout: 100_000, interval: 50 };

it('balances its books while each part is killed at random', { timeout: 300_000 }, async () => {
  const [server, port, folder] = await Promise.all([startPostgres(), freePort(), temporaryFolder('shop')]);
  const pool = new Pool({ connectionString: server.url });
  const settings = { DATABASE_URL: server.url, BROKERS: sharedBrokers().join(), SHOP: `shop-${randomUUID()}` };
  const start = (part: string) =>
    startProgram(process.execPath, ['--import', 'tsx', join(import.meta.dirname, 'main.ts'), part], '', {
      env: { ...process.env, ...settings, PORT: String(port), STATE_DIR: join(folder.path, part) },
    });
  await outputOf('setup', start('setup'));
  const running = PARTS.map(start);
  onTestFinished(async () => {
    await Promise.all([...running.map((program) => program.kill()), pool.end()]);
    await Promise.all([server.stop(), folder.remove()]);
  });

  const post = (key: string, order: object) =>
    vi.waitFor(async () => {
      const headers = { 'content-type': 'application/json', 'idempotency-key': key };
      const response = await fetch(`http://127.0.0.1:${port}/orders`, {
        method: 'POST',
        headers,
        body: JSON.stringify(order),
      });
      expect(response.status).toBeLessThan(500);
      return { status: response.status, id: (await response.json()).id };
    }, patiently);
  const rows = async (statement: string) => (await pool.query(statement)).rows;
  const settled = async () => (await rows("SELECT COUNT(*)::int FROM orders WHERE status <> 'placed'"))[0].count;

  // Each buyer orders one thing after another, so what the wallets must say is known beforehand.
  const expected: { id: string; seller: string; cents: number; status: string }[] = [];
  let isOpen = true;
  const buying = ['ann', 'bob', 'cy'].map(async (name) => {
    for (let count = 0, left = 0; isOpen; count++, await sleep(20)) {
      if (count % 25 === 0) left = CREDIT_CENTS;
      const order = {
        buyer: `${name}-${Math.floor(count / 25)}`,
        seller: `s${randomInt(3)}`,
        cents: randomInt(1, 2000),
      };
      const [{ id }, again] = await Promise.all([post(`k${count}`, order), post(`k${count}`, order)]);
      expect(again.id).toBe(id);
      expected.push({
        id,
        seller: order.seller,
        cents: order.cents,
        status: order.cents <= left ? 'paid' : 'declined',
      });
      if (order.cents <= left) left -= order.cents;
    }
  });
  for (let first = randomInt(3), turn = 0; turn < 3; turn++) {
    // A new order has come all the way, so every part is at work.
    const placed = expected.length + 3;
    await vi.waitFor(async () => expect(await settled()).toBeGreaterThan(placed), patiently);
    await sleep(randomInt(200));
    const victim = (first + turn) % 3;
    await running[victim].kill();
    running[victim] = start(PARTS[victim]);
  }
  isOpen = false;
  await Promise.all(buying);
  expect(await post('k0', { buyer: 'ann-0', seller: 'other', cents: 1 })).toMatchObject({ status: 422 });
  // Once these are through, every part is back, and has done whatever it would repeat.
  for (let buyer = 0; buyer < 12; buyer++) {
    const { id } = await post('last', { buyer: `last-${buyer}`, seller: 's0', cents: 1 });
    expected.push({ id, seller: 's0', cents: 1, status: 'paid' });
  }
  await vi.waitFor(async () => expect(await settled()).toBe(expected.length), patiently);
  await vi.waitFor(async () => expect(await rows('SELECT id FROM rxactly_outbox')).toEqual([]), patiently);

  expect(await rows('SELECT id, seller, cents, status FROM orders ORDER BY id')).toEqual(
    expected.toSorted((a, b) => Number(a.id) - Number(b.id)),
  );
  expect(await rows('SELECT seller, cents FROM sellers ORDER BY 1')).toEqual(
    await rows("SELECT seller, SUM(cents) AS cents FROM orders WHERE status = 'paid' GROUP BY 1 ORDER BY 1"),
  );
});
