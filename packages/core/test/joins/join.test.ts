import { describe, expect, it } from 'vitest';
import * as rx from '../../src';
import { accounts, addBacklog, both, build, entriesOf, messages, named, others, payments, results, start } from './rig';

const { crc32Partitioner, join, keyBy, leftJoin, outerJoin, to, topic } = rx;
const counted = (app, name: string) => app.status().counters.find((counter) => counter.name === name)?.value;
const keys = Array.from({ length: 20 }, (_, index) => `key-${index}`);

describe('a join with a table', () => {
  it('sees the table through its filters and maps, and counts what finds no row', async () => {
    const app = await start(({ from, table }) => {
      const open = table(accounts, { name: 'rows' })
        .filter((row) => row.isOpen)
        .map((row) => row.tier);
      from(payments).pipe(join(open, both), to(results));
    });
    await app.send(accounts, messages(['a', { isOpen: true, tier: 0 }], ['b', { isOpen: false, tier: 2 }]));
    await app.send(payments, messages(['a', 1], ['b', 2], ['c', 3], [null, 4]));
    expect(entriesOf(app)).toEqual([['a', [1, 0]]]);
    expect(counted(app, 'unmatched_records')).toBe(3);
  });

  it('can look into one table twice, by two keys', async () => {
    const app = await start(
      ({ from, table }) => {
        const names = table(accounts, { name: 'names' });
        from(payments).pipe(
          join(names, both),
          keyBy(([payee]) => payee, { name: 'by-payee' }),
          join(names, both),
          to(results),
        );
      },
      { partitions: 3 },
    );
    await app.send(accounts, messages(['a', 'Ann'], ['b', 'Bob']));
    await app.send(payments, messages(['a', 'b']));
    expect(entriesOf(app)).toEqual([['b', [['b', 'Ann'], 'Bob']]]);
  });

  it('does not see later rows when the table also feeds a call', async () => {
    const app = await start(({ from, table }) => {
      const rows = table(accounts, { name: 'rows' });
      rows.toStream().pipe(
        rx.mapAsync(async (row) => row),
        to(others),
      );
      from(payments).pipe(join(rows, both), to(results));
    });
    addBacklog(app, accounts, [
      ['a', 'old', 1],
      ['a', 'new', 3],
    ]);
    addBacklog(app, payments, [['a', 'paid', 2]]);
    await app.crash();
    expect(entriesOf(app)).toEqual([['a', ['paid', 'old']]]);
  });

  it('is refused if the stream comes from that table by way of a call', async () => {
    const wire = ({ table }) => {
      const rows = table(accounts, { name: 'rows' });
      rows.toStream().pipe(
        rx.mapAsync(async (row) => row),
        join(rows, both),
      );
    };
    await expect(start(wire)).rejects.toThrow('committed(');
  });
});

describe('a join of two streams', () => {
  const wire =
    (options) =>
    ({ from }) =>
      from(payments).pipe(outerJoin(from(others), both, { name: 'pairs', grace: 0, ...options }), to(results));

  it('gives up on a partner when the input is quiet, once, with the headers that the record had', async () => {
    const app = await start(wire({ after: '1m', idleTimeout: '10s' }));
    await app.send(payments, { key: 'a', value: 1, headers: { trace: 't' } });
    await app.crash({ downFor: '30s' });
    expect(entriesOf(app)).toEqual([]);
    await app.advance('5m');
    await app.crash();
    expect(entriesOf(app)).toEqual([['a', [1, null]]]);
    expect(app.read(results)[0].headers.get('trace')).toBe('t');
  });

  it('forgets nothing for one record that is dated years ahead', async () => {
    const app = await start(wire({ within: '1m' }), { logger: { warn() {}, error() {} } });
    await app.send(payments, messages(['a', 1], ['b', 2, app.now() + 1e11]));
    await app.send(others, messages(['a', 3]));
    expect(entriesOf(app)).toEqual([['a', [1, 3]]]);
  });

  it('removes old records from its changelog, and counts late ones', async () => {
    const app = await start(wire({ within: 10 }), { logger: { warn() {}, error() {} } });
    for (let time = 0; time < 1000; time += 100) {
      await app.send(
        payments,
        keys.map((key) => ({ key, value: 1, timestamp: time })),
      );
      await app.send(
        others,
        keys.slice(10).map((key) => ({ key, value: 2, timestamp: time })),
      );
    }
    await app.send(others, messages(['late', 1, 0]));
    app.cluster.compact('app.pairs.changelog', { dropTombstones: true });
    expect(app.cluster.read({ topic: 'app.pairs.changelog', partition: 0 }).length).toBeLessThan(90);
    expect(counted(app, 'late_records')).toBe(1);
  });

  it('keeps nothing of a record whose joiner failed, on either side', async () => {
    const joiner = (left, right) => (right === 'bad' ? right.no.such : [left, right]);
    const app = await start(
      ({ from }) =>
        from(payments).pipe(leftJoin(from(others), joiner, { name: 'pairs', within: 10, grace: 0 }), to(results)),
      { onError: rx.deadLetter('dead') },
    );
    await app.send(payments, messages(['a', 1, 0]));
    await app.send(others, messages(['a', 'bad', 1]));
    await app.send(payments, messages(['a', 2, 2], ['z', 3, 100]));
    expect(entriesOf(app)).toEqual([
      ['a', [1, null]],
      ['a', [2, null]],
    ]);
    expect(entriesOf(app, named('dead'))).toEqual([['a', 'bad']]);
  });
});

describe('inputs that are partitioned differently', () => {
  const placed = topic('accounts', { key: accounts.key, value: accounts.value, partitioner: crc32Partitioner });
  const joining =
    (rows, options, ...before) =>
    ({ from, table }) =>
      from(payments).pipe(...before, join(table(rows, { name: 'rows', ...options }), both), to(results));
  const again = (options?) => keyBy((_, { key }) => key as string, { name: 'again', ...options });
  const partitions = { payments: 3, accounts: 4 };

  it('are refused with the reason', async () => {
    const numbered = topic('accounts', { key: rx.int32(), value: accounts.value });
    await expect(start(joining(accounts, {}), { partitions })).rejects.toThrow('have 3 and 4 partitions');
    expect(() => build(joining(placed, {}))).toThrow('different partitioners');
    expect(() => build(joining(placed, {}, again()))).toThrow('different partitioners');
    expect(() => build(joining(numbered, {}))).toThrow('different encodings');
    expect(() =>
      build(
        joining(
          accounts,
          {},
          keyBy(() => 'a'),
        ),
      ),
    ).toThrow('Name that topic');
  });

  it.each([
    ['the stream', placed, joining(placed, {}, again({ partitioner: crc32Partitioner }))],
    ['the table', placed, joining(placed, { repartition: true })],
  ])('meet once %s is repartitioned', async (_, rows, wire) => {
    const app = await start(wire, { partitions });
    await app.send(
      rows,
      keys.map((key) => ({ key, value: key })),
    );
    await app.send(
      payments,
      keys.map((key) => ({ key, value: 1 })),
    );
    expect(entriesOf(app).sort()).toEqual(keys.map((key) => [key, [1, key]]).sort());
  });

  it.each([
    ['stop the app when one has a partitioner that is not declared', payments, true],
    ['are left alone when both have the same, undeclared', { ...placed, name: 'payments' }, false],
  ])('%s', async (_, stream, isRefused) => {
    const app = await start(joining(accounts, {}), { partitions: 4 });
    const many = Array.from({ length: 50 }, (_, index) => ({ key: `key-${index}`, value: index }));
    await app.send(placed, many);
    const sending = app.send(stream, many);
    if (isRefused) await expect(sending).rejects.toThrow('Topic "accounts" is joined with "payments", but');
    else await sending.then(() => expect(app.read(results)).toHaveLength(50));
  });

  it('meet in a foreign-key join, whose result lies where the left table does', async () => {
    const app = await start(
      ({ from, table }) => {
        const joined = table(placed, { name: 'left' }).join(table(others, { name: 'right' }), both, {
          name: 'joined',
          on: (row) => row,
        });
        from(topic('payments', { key: payments.key, value: payments.value, partitioner: crc32Partitioner })).pipe(
          join(joined, (_, row) => row),
          to(results),
        );
      },
      { partitions: { accounts: 4, others: 3, payments: 5 } },
    );
    await app.send(
      others,
      keys.map((key) => ({ key: `of ${key}`, value: 1 })),
    );
    await app.send(
      placed,
      keys.map((key) => ({ key, value: `of ${key}` })),
    );
    await app.send(
      { ...placed, name: 'payments' },
      keys.map((key) => ({ key, value: 1 })),
    );
    expect(entriesOf(app).sort()).toEqual(keys.map((key) => [key, [`of ${key}`, 1]]).sort());
  });
});

it.each<[string, (builder: any) => unknown]>([
  ['not a topic', () => join(accounts as any, both)],
  ['needs a window', ({ from }) => join(from(others), both, { name: 'pairs' })],
  ['needs a grace', ({ from }) => join(from(others), both, { name: 'pairs', within: 5 })],
  ['no option "window"', ({ from }) => join(from(others), both, { name: 'pairs', window: 5 } as any)],
  ['The within of join "pairs"', ({ from }) => join(from(others), both, { name: 'pairs', within: -1, grace: 0 })],
  ['put keyBy before it', ({ table }) => join(table(accounts, { name: 'rows' }), both, { on: both })],
  ['joins two streams', ({ table }) => outerJoin(table(accounts, { name: 'rows' }), both, { name: 'pairs' })],
  ['does not await', ({ table }) => leftJoin(table(accounts, { name: 'rows' }), async () => 1)],
])('a join is refused with "%s"', (reason, wire) => expect(() => build(wire)).toThrow(reason));
