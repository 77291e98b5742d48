import { expect, it } from 'vitest';
import { compose, distinctUntilChanged, map, scan, tap } from '../../src';
import { dead, input, keyed, start, through, valuesOf } from './durable-rig';

const append = (list: number[], value: number) => {
  list.push(value);
  if (value < 0) throw new Error('negative');
  return list;
};

it('lets a reducer change its accumulator without touching the seed, other keys or earlier outputs', async () => {
  const seed: number[] = [];
  const emitted: number[][] = [];
  const app = await start(
    compose(
      scan(append, seed, { name: 'lists' }),
      tap((list) => void emitted.push(list)),
    ),
  );
  await app.send(input, [...keyed('a', 1, 2), ...keyed('b', 3)]);
  expect(emitted).toEqual([[1], [1, 2], [3]]);
  expect(seed).toEqual([]);
});

it('keeps nothing of what a reducer changed before it threw', async () => {
  const app = await start(scan(append, [], { name: 'lists' }), { deadLetters: true });
  await app.send(input, keyed('a', -1, 1, -2, 2));
  expect(valuesOf(app)).toEqual([[1], [1, 2]]);
  expect(valuesOf(app, dead)).toEqual([-1, -2]);
});

it('keeps its state when a later step changes the output', async () => {
  const app = await start(
    compose(
      scan(append, [], { name: 'lists' }),
      map((list) => list.splice(0)),
    ),
  );
  await app.send(input, keyed('a', 1, 2));
  expect(valuesOf(app)).toEqual([[1], [1, 2]]);
});

it('does not take an accumulator of null for a new key', async () => {
  const toNull = scan((last: string | null) => (last === 'seed' ? null : `after ${last}`), 'seed', { name: 'last' });
  const app = await start(
    compose(
      toNull,
      map((last) => String(last)),
    ),
  );
  await app.send(input, keyed('a', 1, 2));
  expect(valuesOf(app)).toEqual(['null', 'after null']);
});

it('refuses a reducer that returns nothing, which would start the key afresh', async () => {
  const app = await start(scan(() => undefined, undefined, { name: 'nothing' }));
  await expect(app.send(input, keyed('a', 1))).rejects.toThrow('must return the accumulator');
});

it('refuses a record with no key', async () => {
  const app = await start(scan(append, [], { name: 'lists' }));
  await expect(app.send(input, { value: 1 })).rejects.toThrow('keyBy');
});

it('migrates an accumulator of an earlier version', async () => {
  const app = await start(scan((sum, value: number) => sum + value, 0, { name: 'sum' }));
  await app.send(input, keyed('a', 5));
  const options = { name: 'sum', version: 2, migrate: (sum: unknown) => ({ sum: sum as number }) };
  await app.restart(through(scan(({ sum }, value: number) => ({ sum: sum + value }), { sum: 0 }, options)));
  await app.send(input, keyed('a', 2));
  expect(valuesOf(app)).toEqual([5, { sum: 7 }]);
});

it('refuses a wrong set-up when it is built', () => {
  expect(() => scan(append, [], undefined as never)).toThrow('needs an object of options');
  expect(() => scan(append, [], { nmae: 'x' } as never)).toThrow('no option "nmae"');
  expect(() => scan((async () => 0) as never, 0, { name: 'x' })).toThrow('does not await');
  expect(() => scan((url) => url, new URL('a:b'), { name: 'x' })).toThrow('seed of scan "x" cannot be stored');
});

it('drops an unchanged accumulator after it by its contents', async () => {
  const highest = scan((top, value: number) => ({ value: Math.max(top.value, value) }), { value: 0 }, { name: 'top' });
  const app = await start(compose(highest, distinctUntilChanged({ name: 'changed' })));
  await app.send(input, keyed('a', 2, 1, 3, 3));
  expect(valuesOf(app)).toEqual([{ value: 2 }, { value: 3 }]);
});
