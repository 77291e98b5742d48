import type { TestApp } from '@rxactly/testing';
import { expect, it } from 'vitest';
import { type Builder, join, keyBy, leftJoin, merge, scan, to } from '../../src';
import { batchesOf } from '../../src/records/raw-record';
import { accounts, addBacklog, both, type Entry, entriesOf, messages, others, payments, results, start } from './rig';

const lookUp = ({ from, table }: Builder) =>
  from(payments).pipe(leftJoin(table(accounts, { name: 'rows' }), both), to(results));
const valuesOf = (app: TestApp) => app.read(results).map(({ value }) => value);

it('merges backlogs by time, however they are cut into fetches, and takes a table first in a tie', async () => {
  const app = await start(lookUp);
  await app.stop();
  const times = Array.from({ length: 600 }, (_, time) => time);
  addBacklog(
    app,
    accounts,
    times.filter((time) => time % 3 === 0).map((time) => ['a', time, time]),
  );
  addBacklog(
    app,
    payments,
    times.map((time) => ['a', time, time]),
  );
  app.cluster.setFaults({ fetchedBatches: () => 1 });
  await app.crash();
  await app.advance('1s');
  expect(valuesOf(app)).toEqual(times.map((time) => [time, time - (time % 3)]));
});

it.each([
  ['a join', lookUp, [['payment', 'row']]],
  ['merge', ({ from }: Builder) => merge(from(payments), from(accounts)).pipe(to(results)), ['row', 'payment']],
])('in %s, waits for an earlier record whose fetch is slow', async (_, wire, expected) => {
  const app = await start(wire);
  // The answer to the next fetch is held up, which is the one that follows this record.
  let isSlow = true;
  app.cluster.setFaults({ request: ({ kind }) => (kind === 'Fetch' && isSlow ? { reply: 3000 } : undefined) });
  await app.send(accounts, messages(['other', 'first', 0]));
  isSlow = false;
  await app.send(accounts, messages(['a', 'row', 1]));
  await app.send(payments, messages(['a', 'payment', 2]));
  await app.advance('4s');
  expect(valuesOf(app).filter((value) => value !== 'first')).toEqual(expected);
});

it('waits for a row that lies behind an open transaction', async () => {
  const app = await start(lookUp);
  const driven = async <T>(request: Promise<T>) => (await Promise.all([request, app.advance(0)]))[0];
  const producer = await driven(app.cluster.client().producer('other', 60_000));
  await driven(
    producer.produce(
      batchesOf({ topic: 'accounts', partition: 0 }, [{ key: Buffer.from('x'), value: null, timestamp: 0 }]),
    ),
  );
  await app.send(accounts, messages(['a', 'row', 1]));
  await app.send(payments, messages(['a', 'payment', 2]));
  expect(valuesOf(app)).toEqual([]);
  await driven(producer.end('abort'));
  expect(valuesOf(app)).toEqual([['payment', 'row']]);
});

/** Payments whose value names an account, whose row is always the time of its last change. */
function history(count: number, note = '') {
  const account = (index: number) => `account-${index % 3}`;
  const rows = Array.from({ length: count / 10 }, (_, index): Entry => [account(index), index * 10, index * 10]);
  const paid = Array.from({ length: count }, (_, time): Entry => [
    `card-${time % 17}`,
    { time, account: account(time * 7), note },
    time,
  ]);
  const expected = paid.map(([, { time, account }]: any) => [
    time,
    rows.findLast(([key, , at]) => key === account && at! <= time)?.[1] ?? null,
  ]);
  return { rows, paid, expected };
}

const byAccount = () => keyBy((payment: any) => payment.account, { name: 'by-account' });
const rekeyed = ({ from, table }: Builder) =>
  from(payments).pipe(
    byAccount(),
    leftJoin(table(accounts, { name: 'rows' }), ({ time }, row) => [time, row]),
    to(results),
  );
const byTime = (app: TestApp) => valuesOf(app).sort(([a], [b]) => a - b);

it('replays a backlog in order of time through a repartition, and leaves the headers as they were', async () => {
  const app = await start(rekeyed, { partitions: { payments: 4, accounts: 2 } });
  const { rows, paid, expected } = history(2000);
  await app.stop();
  addBacklog(app, accounts, rows);
  addBacklog(app, payments, paid);
  await app.crash();
  await app.advance('1s');
  expect(byTime(app)).toEqual(expected);
  await app.send(payments, { key: 'card', value: { time: 0, account: 'none' }, headers: { trace: 't', empty: null } });
  expect(app.read(results).flatMap(({ headers }) => headers.entries)).toEqual([
    ['trace', Buffer.from('t')],
    ['empty', null],
  ]);
});

it('does so when the partitions are further apart than its memory reaches, and across crashes', async () => {
  const app = await start(rekeyed, { partitions: { payments: 4, accounts: 1 } });
  const { rows, paid, expected } = history(3000, 'x'.repeat(8000));
  await app.stop();
  addBacklog(app, accounts, rows);
  addBacklog(app, payments, paid);
  app.cluster.setFaults({ request: ({ kind }) => (kind === 'Fetch' ? { reply: 40 } : undefined) });
  const counts = new Set<number>();
  for (let life = 0; life < 30 && !counts.has(paid.length); life++) {
    await app.crash();
    await app.advance(600);
    counts.add(app.read(results).length);
  }
  expect(counts.size).toBeGreaterThan(2);
  expect(valuesOf(app)).toEqual(expected);
});

it("keeps a partition's order through the repartition, whatever its timestamps", async () => {
  const app = await start(
    ({ from }) =>
      merge(from(payments).pipe(byAccount()), from(others)).pipe(scan((all, { id }) => all + id, '', { name: 'all' })),
    { partitions: { payments: 3 } },
  );
  await app.stop();
  addBacklog(
    app,
    payments,
    [30, 10, 50].map((time, index) => ['card', { account: 'a', id: 'ABC'[index] }, time]),
  );
  addBacklog(app, others, [
    ['a', { id: 'x' }, 20],
    ['a', { id: 'y' }, 40],
  ]);
  await app.crash();
  expect(app.store('all').get('a')).toBe('xAByC');
});

it('finds every pair of a backlog when only one stream is repartitioned', async () => {
  const app = await start(
    ({ from }) =>
      from(payments).pipe(
        byAccount(),
        join(from(others), ({ time }) => time, { name: 'pairs', within: 0, grace: 0 }),
        to(results),
      ),
    { partitions: { payments: 4, others: 2 } },
  );
  const { paid } = history(1000);
  await app.stop();
  addBacklog(app, payments, paid);
  addBacklog(
    app,
    others,
    paid.map(([, { account }, time]: any) => [account, 1, time]),
  );
  await app.crash();
  await app.advance('1s');
  expect(valuesOf(app).sort((a, b) => a - b)).toEqual(paid.map(([, , time]) => time));
});

it('looks into one topic by two keys as of each record, given a second table of it', async () => {
  const app = await start(
    ({ from, table }) =>
      from(payments).pipe(
        join(table(accounts, { name: 'payers' }), both),
        keyBy(([payee]) => payee, { name: 'by-payee' }),
        join(table(accounts, { name: 'payees', repartition: true }), ([, payer], payee) => [payer, payee]),
        to(results),
      ),
    { partitions: 3 },
  );
  await app.stop();
  addBacklog(app, accounts, [
    ['a', 'a1', 1],
    ['b', 'b1', 1],
    ['b', 'b3', 3],
    ['a', 'a5', 5],
  ]);
  addBacklog(app, payments, [
    ['a', 'b', 2],
    ['a', 'b', 4],
  ]);
  await app.crash();
  expect(valuesOf(app)).toEqual([
    ['a1', 'b1'],
    ['a1', 'b3'],
  ]);
});

it('has the rows of a foreign-key join ready for the records of a backlog', async () => {
  const app = await start(
    ({ from, table }) => {
      const owned = table(accounts, { name: 'accounts' }).join(table(others, { name: 'owners' }), (_, name) => name, {
        name: 'owned',
        on: (owner) => owner,
      });
      from(payments).pipe(leftJoin(owned, both), to(results));
    },
    { partitions: 3 },
  );
  await app.stop();
  addBacklog(app, others, [
    ['o1', 'Ann', 1],
    ['o2', 'Bob', 1],
    ['o2', 'Rob', 7],
  ]);
  addBacklog(app, accounts, [
    ['a', 'o1', 3],
    ['a', 'o2', 5],
  ]);
  addBacklog(
    app,
    payments,
    [2, 4, 6, 8].map((time) => ['a', time, time]),
  );
  await app.crash();
  await app.advance('1s');
  expect(entriesOf(app).map(([, value]) => value)).toEqual([
    [2, null],
    [4, 'Ann'],
    [6, 'Bob'],
    [8, 'Rob'],
  ]);
});
