import { simulate } from '@rxactly/testing';
import { expect, it } from 'vitest';
import { keyBy, leftJoin, mapAsync, outerJoin, to } from '../../src';
import { accounts, both, build, entriesOf, latestOf, others, payments, results } from './rig';

const seeds = Number(process.env.RXACTLY_JOIN_SEEDS ?? 8);
const KEYS = ['a', 'b', 'c', 'd', 'e', 'f'];
const sorted = (values: unknown[]) => values.map((value) => JSON.stringify(value)).sort();
const byAccount = () => keyBy((payment: any) => payment.account, { name: 'by-account' });

/** Payments and rows in turn, each a millisecond after the last. */
function interleaved({ send, random }) {
  for (let time = 0; time < 150; time++) {
    const key = random.pick(KEYS);
    if (random.chance(0.4)) send(accounts, { key, value: random.chance(0.2) ? null : time, timestamp: time });
    else send(payments, { key: random.pick(KEYS), value: { time, account: key }, timestamp: time });
  }
}

it.each([
  ['directly', [], (payment) => payment.key],
  ['through a repartition', [byAccount()], (payment) => payment.value.account],
  ['between calls', [byAccount(), mapAsync(async (payment) => payment)], (payment) => payment.value.account],
])('each record meets the row of its time %s, whatever the faults', async (_, steps, keyOf) => {
  const app = build(({ from, table }: any) =>
    from(payments).pipe(
      ...steps,
      leftJoin(table(accounts, { name: 'rows' }), ({ time }: any, row) => [time, row]),
      to(results),
    ),
  );
  await simulate(app, {
    seeds,
    input: interleaved,
    check({ sent, read }) {
      const rowAt = (key, time) => latestOf(sent(accounts).filter(({ timestamp }) => Number(timestamp) < time))[key];
      const expected = sent(payments).map((one) => [one.value.time, rowAt(keyOf(one), one.value.time) ?? null]);
      expect(sorted(read(results).map(({ value }) => value))).toEqual(sorted(expected));
    },
  });
});

it('a look-up in a global table sees every row that was sent before its record', async () => {
  const app = build(({ from, globalTable }) =>
    from(payments).pipe(leftJoin(globalTable(accounts), both, { on: ({ account }) => account }), to(results)),
  );
  await simulate(app, {
    seeds,
    input: ({ send, random }) =>
      interleaved({ random, send: (topic, message) => message.value !== null && send(topic, message) }),
    check({ sent, read }) {
      expect(read(results)).toHaveLength(sent(payments).length);
      for (const [, [{ time, account }, row]] of entriesOf({ read }))
        expect(row ?? -1).toBeGreaterThanOrEqual(
          latestOf(sent(accounts).filter(({ value }) => value < time))[account] ?? -1,
        );
    },
  });
});

it('an outer join of two streams gives each pair, and each record with no partner, once', async () => {
  const app = build(({ from }) =>
    from(payments).pipe(
      byAccount(),
      outerJoin(from(accounts), (left, right) => [left?.time ?? null, right], {
        name: 'pairs',
        within: 5,
        grace: 0,
        idleTimeout: '1h',
      }),
      to(results),
    ),
  );
  await simulate(app, {
    seeds,
    runFor: '3h',
    input: interleaved,
    check({ sent, read }) {
      const [lefts, rights] = [
        sent(payments).map(({ value }) => value),
        sent(accounts).filter(({ value }) => value !== null),
      ];
      const pairs = lefts.flatMap(({ time, account }) =>
        rights
          .filter(({ key, value }) => key === account && Math.abs(value - time) <= 5)
          .map(({ value }) => [time, value]),
      );
      const isAlone = (time) => !pairs.flat().includes(time);
      const expected = [
        ...pairs,
        ...lefts.filter(({ time }) => isAlone(time)).map(({ time }) => [time, null]),
        ...rights.filter(({ value }) => isAlone(value)).map(({ value }) => [null, value]),
      ];
      expect(sorted(read(results).map(({ value }) => value))).toEqual(sorted(expected));
    },
  });
});

it.each(['join', 'leftJoin'])('a foreign-key %s, a join by key and a regrouping end up right', async (kind) => {
  const app = build(({ table }) => {
    const orders = table(payments, { name: 'orders' });
    const joined = orders[kind](table(accounts, { name: 'customers' }), both, {
      name: 'joined',
      on: (order) => order.of,
    });
    joined.toStream().pipe(to(results));
    orders.outerJoin(table(others, { name: 'notes' }), both, { name: 'noted' });
    const [add, subtract] = [(sum, [{ cents }]) => sum + cents, (sum, [{ cents }]) => sum - cents || null];
    joined.regroup({ name: 'sums', by: ([, tier]) => `tier ${tier}`, seed: 0, add, subtract });
  });
  await simulate(app, {
    seeds,
    input({ send, random }) {
      for (let count = 0; count < 150; count++) {
        const topic = random.pick([payments, payments, payments, accounts, others]);
        const value = topic === payments ? { of: random.pick([...KEYS, null]), cents: count + 1 } : count % 3;
        // Times in any order, so that the answers of different partitions overtake each other.
        send(topic, {
          key: random.pick(KEYS),
          value: random.chance(0.25) ? null : value,
          timestamp: random.integer(0, 99),
        });
      }
    },
    check({ sent, read, store }) {
      const [orders, customers, notes] = [payments, accounts, others].map((topic) => latestOf(sent(topic)));
      const joined = Object.entries(orders)
        .map(([key, order]) => ({ key, value: [order, customers[order.of] ?? null] }))
        .filter(({ value }) => kind === 'leftJoin' || value[1] !== null);
      expect(latestOf(read(results))).toEqual(latestOf(joined));
      const sums = {};
      for (const { value } of joined) sums[`tier ${value[1]}`] = (sums[`tier ${value[1]}`] ?? 0) + value[0].cents;
      expect(latestOf(store('sums').range())).toEqual(sums);
      const noted = Object.keys({ ...orders, ...notes }).map((key) => ({
        key,
        value: [orders[key] ?? null, notes[key] ?? null],
      }));
      expect(latestOf(store('noted').range())).toEqual(latestOf(noted));
    },
  });
});
