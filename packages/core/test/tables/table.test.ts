import { describe, expect, it } from 'vitest';
import { deadLetter, int32, json, keyBy, scan, text, to, topic } from '../../src';
import { accounts, both, build, entriesOf, messages, named, payments, results, start } from '../joins/rig';

describe('a table', () => {
  it('keeps the last row of each key through a crash, and takes tombstones with any codec', async () => {
    const strict = topic('accounts', { key: text(), value: json<number>() });
    const app = await start(({ table }) => table(strict, { name: 'rows' }).toStream().pipe(to(results)));
    await app.send(accounts, messages(['a', 1], ['b', 0], ['a', 3], ['c', 4], ['c', null]));
    await app.crash();
    expect(app.store('rows').range()).toMatchObject([
      { key: 'a', value: 3 },
      { key: 'b', value: 0 },
    ]);
    expect(entriesOf(app)).toEqual([
      ['a', 1],
      ['b', 0],
      ['a', 3],
      ['c', 4],
      ['c', null],
    ]);
  });

  it('deletes a row that ceases to pass a filter, and says nothing of one that never passed', async () => {
    const app = await start(({ table }) =>
      table(accounts, { name: 'rows' })
        .map((cents, { key }) => ({ key, cents }))
        .filter(({ cents }) => cents < 0)
        .map(({ key, cents }) => `${key} owes ${-cents}`)
        .toStream()
        .pipe(to(results)),
    );
    await app.send(accounts, messages(['a', 5], ['a', -1], ['a', 2], ['a', 3], ['a', null], ['b', -2], ['b', null]));
    expect(entriesOf(app)).toEqual([
      ['a', 'a owes 1'],
      ['a', null],
      ['b', 'b owes 2'],
      ['b', null],
    ]);
  });

  it('aggregates a stream, also with a reducer that changes its accumulator or deletes the row', async () => {
    const reduce = (all: number[], value: number) => (value === 0 ? null : (all.push(value), all));
    const app = await start(({ from, table }) =>
      table(from(payments), { name: 'lists', seed: [] as number[], reduce })
        .filter((all) => all.length === 1)
        .toStream()
        .pipe(to(results)),
    );
    await app.send(payments, messages(['a', 1, 20], ['a', 2, 10], ['a', 0, 30], ['a', 3, 5]));
    expect(app.read(results)).toMatchObject([
      { value: [1], timestamp: 20 },
      { value: null, timestamp: 20 },
      { value: [3], timestamp: 5 },
    ]);
  });

  it('can be made of any stream, and its tombstones cross a repartition', async () => {
    const app = await start(
      ({ from, table }) => {
        const upper = from(accounts).pipe(keyBy((_, { key }) => key!.toUpperCase(), { name: 'upper' }));
        table(upper, { name: 'rows' });
        table(from(payments).pipe(scan((sum, cents) => sum + cents, 0, { name: 'sum' })), { name: 'totals' });
      },
      { partitions: 3 },
    );
    await app.send(accounts, messages(['a', 1], ['b', 2], ['a', null]));
    await app.send(payments, messages(['a', 1], ['a', 2]));
    expect(app.store('rows').range()).toMatchObject([{ key: 'B', value: 2 }]);
    expect(app.store('totals').get('a')).toBe(3);
  });

  it('migrates its rows', async () => {
    const app = await start(({ table }) => table(accounts, { name: 'rows' }));
    await app.send(accounts, messages(['a', 5]));
    await app.restart(
      build(({ table }) => table(accounts, { name: 'rows', version: 2, migrate: (cents) => ({ cents }) })),
    );
    expect(app.store('rows').get('a')).toEqual({ cents: 5 });
  });

  it('sets aside a row with no key, or one that a later step cannot take, and stays as it was', async () => {
    const app = await start(({ table }) => table(accounts, { name: 'rows' }).map((row) => row.tier), {
      onError: deadLetter('dead'),
    });
    await app.send(accounts, messages(['a', { tier: 1 }], [null, { tier: 2 }], ['a', {}]));
    expect(app.store('rows').get('a')).toEqual({ tier: 1 });
    expect(entriesOf(app, named('dead'))).toEqual([
      [null, { tier: 2 }],
      ['a', {}],
    ]);
  });

  it.each<[string, (builder: any) => unknown]>([
    ['needs an object of options', ({ table }) => table(accounts)],
    ['needs a topic', ({ table }) => table('accounts', { name: 'rows' })],
    ['needs a seed', ({ from, table }) => table(from(accounts), { name: 'rows', reduce: both })],
    ['does not await', ({ table }) => table(accounts, { name: 'rows' }).filter(async () => true)],
    ['needs another table', ({ from, table }) => table(accounts, { name: 'rows' }).join(from(payments), both, {})],
    ['true, false or a partitioner', ({ table }) => table(accounts, { name: 'rows', repartition: 4 })],
  ])('is refused with "%s"', (reason, wire) => expect(() => build(wire)).toThrow(reason));
});

describe('regroup', () => {
  const sums = { name: 'sums', seed: 0, add: (sum, row) => sum + row.cents, subtract: (sum, row) => sum - row.cents };

  it('takes a changed row out of its old group, in any key encoding, and can delete a group', async () => {
    const totals = topic('totals', { key: int32(), value: results.value });
    const subtract = (sum, row) => sum - row.cents || null;
    const app = await start(({ table }) =>
      table(accounts, { name: 'rows' })
        .regroup({ ...sums, subtract, by: (row) => row.branch, key: int32() })
        .toStream()
        .pipe(to(totals)),
    );
    for (const [key, branch, cents] of [
      ['a', 1, 5],
      ['b', 1, 2],
      ['a', 1, 6],
      ['a', 0, 6],
      ['b', null, 2],
    ] as const)
      await app.send(accounts, { key, value: { branch, cents } });
    expect(app.read(totals).map(({ key, value }) => [key, value])).toEqual([
      [1, 5],
      [1, 7],
      [1, 8],
      [1, 2],
      [0, 6],
      [1, null],
    ]);
  });

  it('takes back only what it was given, when it is added later or its groups change', async () => {
    const grouping = (by) => build(({ table }) => table(accounts, { name: 'rows' }).regroup({ ...sums, by }));
    const app = await start(({ table }) => table(accounts, { name: 'rows' }));
    await app.send(accounts, messages(['a', { cents: 5 }]));
    await app.restart(grouping(() => 'old'));
    await app.send(accounts, messages(['a', { cents: 7 }]));
    await app.restart(grouping(() => 'new'));
    await app.send(accounts, messages(['a', { cents: 9 }]));
    expect(app.store('sums').range()).toMatchObject([
      { key: 'new', value: 9 },
      { key: 'old', value: 0 },
    ]);
  });

  it('adds up a join whose two sides change with one record', async () => {
    const app = await start(({ table }) => {
      const rows = table(accounts, { name: 'rows' });
      rows
        .filter((size) => size > 0)
        .join(
          rows.map((size) => size + 1),
          (left, right) => ({ cents: left * right }),
          { name: 'products' },
        )
        .regroup({ ...sums, by: () => 'all' });
    });
    await app.send(accounts, messages(['a', 2], ['b', 3], ['a', 4], ['c', 5], ['b', null], ['c', -1]));
    expect(app.store('sums').get('all')).toBe(20);
    expect(app.store('products').range()).toHaveLength(1);
  });
});
