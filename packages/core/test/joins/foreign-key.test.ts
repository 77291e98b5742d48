import { Random } from '@rxactly/testing/simulator/random';
import { expect, it } from 'vitest';
import { to } from '../../src';
import { accounts, addBacklog, both, type Entry, latestOf, messages, payments, results, start } from './rig';

it.each(['join', 'leftJoin'])('a %s never goes back to an older row, and forgets deleted rows', async (kind) => {
  const app = await start(
    ({ table }) => {
      const orders = table(payments, { name: 'orders' });
      const joined = orders[kind](table(accounts, { name: 'customers' }), both, { name: 'joined', on: ({ of }) => of });
      joined.toStream().pipe(to(results));
    },
    { partitions: { payments: 1, accounts: 5 } },
  );
  const random = new Random(1, kind);
  const customers = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];
  const orders = Array.from({ length: 30 }, (_, index) => `order-${index}`);
  // In one backlog, so that each partition of the customers answers all of its share before the next does.
  const changes = Array.from({ length: 300 }, (_, serial): Entry => {
    const value = random.chance(0.1) ? null : { serial, of: random.pick([...customers, 'nobody', null]) };
    return [random.pick(orders), value];
  });
  addBacklog(
    app,
    accounts,
    customers.map((key) => [key, key]),
  );
  addBacklog(app, payments, changes);
  await app.advance('1s');

  const last = Object.entries(latestOf(changes.map(([key, value]) => ({ key, value }))));
  const joined = last.map(([key, order]) => ({ key, value: [order, customers.includes(order.of) ? order.of : null] }));
  expect(latestOf(app.read(results))).toEqual(latestOf(joined.filter(({ value }) => kind === 'leftJoin' || value[1])));
  for (const order of orders) {
    const serials = app.read(results).flatMap(({ key, value }) => (key === order && value ? [value[0].serial] : []));
    expect(serials).toEqual(serials.toSorted((a, b) => a - b));
  }

  addBacklog(app, payments, [...changes, ...orders.map((key): Entry => [key, null])]);
  await app.advance('2m');
  expect(latestOf(app.read(results))).toEqual({});
  for (const name of ['joined', 'joined-left', 'joined-right']) {
    const [{ name: topic, partitions }] = app.cluster.describeTopics([`app.${name}.changelog`]);
    app.cluster.compact(topic, { dropTombstones: true });
    // What is left is the note of the input's positions, and the last version.
    for (let partition = 0; partition < partitions; partition++)
      expect(app.cluster.read({ topic, partition }).length).toBeLessThanOrEqual(name === 'joined-left' ? 2 : 1);
  }
});

it('joins a table with itself, and the result with that table again', async () => {
  const app = await start(
    ({ table }) => {
      const staff = table(accounts, { name: 'staff' });
      const bosses = staff.join(staff, (_, boss) => boss.desk, { name: 'bosses', on: ({ boss }) => boss });
      bosses.join(staff, (desk, own) => [own.desk, desk], { name: 'desks' });
    },
    { partitions: 3 },
  );
  await app.send(accounts, messages(['b', { desk: 2, boss: 'a' }], ['c', { desk: 3, boss: 'b' }], ['a', { desk: 1 }]));
  await app.send(accounts, messages(['a', { desk: 9 }]));
  expect(latestOf(app.store('desks').range())).toEqual({ b: [2, 9], c: [3, 2] });
  await app.send(accounts, messages(['b', null]));
  await app.advance('2m');
  expect(app.store('desks').range()).toEqual([]);
});
