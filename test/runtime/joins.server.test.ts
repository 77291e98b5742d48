import { sharedBrokers } from '@rxactly/testing/servers';
import { join, json, keyBy, leftJoin, text, to, topic, topology } from 'rxactly';
import { describe, expect } from 'vitest';
import { type Scene, testOn, until } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));
const named = (name: string) => topic(name, { key: text(), value: json<any>() });

async function fill(scene: Scene, name: string, partitions: number, entries: [string, unknown, number?][]) {
  await scene.createTopic(name, partitions);
  const messages = entries.map(([key, value, time]) => ({
    key,
    value: JSON.stringify(value),
    timestamp: time?.toString(),
  }));
  await scene.cluster.producer.send({ topic: name, messages });
  return named(name);
}

describe.concurrent('joins', () => {
  test('two instances replay a backlog through a repartition as it happened', async ({ scene }) => {
    const began = Date.now() - 60_000;
    const times = Array.from({ length: 3000 }, (_, time) => time);
    await scene.create(4);
    const payments = await fill(
      scene,
      scene.input,
      4,
      times.map((id) => [`card-${id % 23}`, { id, account: `a${id % 10}` }, began + id]),
    );
    // Each account changes once in every hundred milliseconds, just before its payment.
    const changes = times.filter((time) => time % 100 < 10);
    const accounts = await fill(
      scene,
      `${scene.name}-rows`,
      3,
      changes.map((time) => [`a${time % 10}`, time, began + time]),
    );
    const app = topology(scene.name, ({ from, table }) =>
      from(payments).pipe(
        keyBy(({ account }) => account, { name: 'by-account' }),
        leftJoin(table(accounts, { name: 'accounts' }), ({ id }, row) => ({ id, row })),
        to(named(scene.output)),
      ),
    );
    await Promise.all([scene.run(app), scene.run(app)]);
    await until(async () => expect((await scene.read()).length).toBeGreaterThanOrEqual(times.length));
    const expected = times.map((id) => ({ id, row: id - (id % 100) + (id % 10) }));
    expect((await scene.read()).sort((a, b) => a.id - b.id)).toMatchObject(expected);
  });

  test('tables are read whole when streams start at the latest offset', async ({ scene }) => {
    await scene.create(2);
    const payments = await fill(scene, scene.input, 2, [['a', { id: 0, currency: 'EUR' }]]);
    const accounts = await fill(scene, `${scene.name}-rows`, 2, [['a', 'gold']]);
    const rates = await fill(scene, `${scene.name}-rates`, 3, [['EUR', 2]]);
    const wire = ({ from, table, globalTable }) =>
      from(payments).pipe(
        join(table(accounts, { name: 'accounts' }), (payment: any, tier) => ({ ...payment, tier })),
        join(globalTable(rates), (payment: any, rate) => ({ ...payment, rate }), { on: ({ currency }) => currency }),
        to(named(scene.output)),
      );
    const bothWays = topology(scene.name, (builder) => [wire(builder), builder.from(accounts)]);
    await expect(scene.run(bothWays, { startAt: 'latest' })).rejects.toThrow('is read as a table');

    const app = await scene.run(topology(scene.name, wire), { startAt: 'latest' });
    await app.send(payments, { key: 'a', value: { id: 1, currency: 'EUR' } });
    await app.send(rates, { key: 'USD', value: 3 });
    await app.send(payments, { key: 'a', value: { id: 2, currency: 'USD' } });
    await until(async () =>
      expect(await scene.read()).toMatchObject([
        { id: 1, tier: 'gold', rate: 2 },
        { id: 2, tier: 'gold', rate: 3 },
      ]),
    );
  });
});
