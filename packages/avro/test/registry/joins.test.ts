import { bytes, join, json, leftJoin, nullable, to, topic, topology } from '@rxactly/core';
import { testApp } from '@rxactly/testing';
import { expect, onTestFinished, test } from 'vitest';
import { schemaRegistry } from '../../src';
import { field, record } from '../support/schemas';
import { framed } from '../support/settled';

const registry = schemaRegistry({ host: 'http://127.0.0.1:1' });
const orderKey = registry.avro(record('OrderKey', field('order', 'int')));
const customerKey = registry.avro(record('CustomerKey', field('customer', 'string')));
const named = (name, key) => topic(name, { key, value: nullable(json()) });
const [orders, notes, output] = ['orders', 'notes', 'output'].map((name) => named(name, orderKey));
const customers = named('customers', customerKey);
const on = (customer) => ({ customer });

async function start(wire) {
  const app = await testApp(topology('app', wire), { partitions: 3 });
  onTestFinished(() => app.stop());
  return app;
}

test.each([
  [
    'a foreign key',
    ({ table }) =>
      table(orders, { name: 'orders' })
        .join(table(customers, { name: 'customers' }), (_, tier, { key }) => [key.order, tier], { name: 'joined', on })
        .toStream(),
    [7, 'gold'],
  ],
  [
    'a global table',
    ({ from, globalTable }) => from(orders).pipe(join(globalTable(customers), (_, tier) => tier, { on })),
    'gold',
  ],
  [
    'a stream with no partner',
    ({ from }) =>
      from(orders).pipe(
        leftJoin(from(notes), (_, note, { key }) => [key, note], {
          name: 'noted',
          within: 5,
          grace: 0,
          idleTimeout: '1s',
        }),
      ),
    [{ order: 7 }, null],
  ],
])('Avro keys come through a join by %s', async (_, wire, value) => {
  const app = await start((builder) => wire(builder).pipe(to(output)));
  await app.send(customers, { key: { customer: 'c' }, value: 'gold' });
  await app.send(orders, { key: { order: 7 }, value: 'c' });
  await app.crash({ downFor: '1m' });
  await app.advance('1m');
  expect(app.read(output)).toMatchObject([{ key: { order: 7 }, value }]);
});

test('a join of topics whose keys have different schema ids is refused', async () => {
  const app = await start(({ from, table }) => from(orders).pipe(join(table(notes, { name: 'notes' }), () => 1)));
  const keyed = (id) => Array.from({ length: 10 }, (_, order) => ({ key: framed(id, [2 * order]), value: 1 }));
  await app.send(named('notes', bytes()), keyed(1));
  await app.send(named('orders', bytes()), keyed(1));
  await app.crash();
  await app.send(named('notes', bytes()), keyed(1));
  await expect(app.send(named('orders', bytes()), keyed(2))).rejects.toThrow('different schema ids');
});
