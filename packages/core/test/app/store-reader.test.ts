import { expect, it } from 'vitest';
import { compose, count, int32, keyBy, scan } from '../../src';
import { input, keyed, start } from '../operators/durable-rig';

const counter = () => count({ name: 'count' });
const once = (keys: string) => [...keys].map((key) => ({ key, value: 0 }));

it('reads a key, wherever its partition is, also after a crash', async () => {
  const app = await start(counter(), { partitions: 4 });
  await app.send(input, once('abcdea'));
  await app.crash();
  expect([...'abcdez'].map((key) => app.store('count').get(key))).toEqual([2, 1, 1, 1, 1, undefined]);
});

it('shows nothing that is not committed', async () => {
  const app = await start(counter());
  await app.send(input, once('a'));
  app.cluster.setFaults({ request: ({ kind }) => (kind === 'EndTxn' ? { request: 100 } : undefined) });
  await app.send(input, once('ab'));
  expect(app.store('count').range()).toEqual([{ key: 'a', subkey: [], value: 1 }]);
  await app.advance('1s');
  expect(app.store('count').get('a')).toBe(2);
});

it('merges the partitions of a range in key order', async () => {
  const app = await start(counter(), { partitions: 4 });
  await app.send(input, once('gcafbed'));
  const keysOf = (range: object) =>
    app
      .store('count')
      .range(range)
      .map(({ key }) => key)
      .join('');
  expect(keysOf({})).toBe('abcdefg');
  expect(keysOf({ from: 'b', to: 'f' })).toBe('bcde');
  expect(keysOf({ from: 'b', to: 'f', reverse: true, limit: 3 })).toBe('edc');
  expect(() => keysOf({ prefix: 'b' })).toThrow('no option "prefix"');
});

it('goes by the new key and its codec behind a repartition', async () => {
  const byValue = keyBy((value: number) => value, { name: 'by-value', key: int32() });
  const app = await start(
    compose(
      byValue,
      counter(),
      keyBy(() => null),
    ),
    { partitions: 4 },
  );
  await app.send(input, keyed('a', 7, 8, 9, 7));
  expect([7, 8, 9].map((key) => app.store<number, number>('count').get(key))).toEqual([2, 1, 1]);
});

it('gives copies', async () => {
  const app = await start(scan((all: number[], value: number) => [...all, value], [], { name: 'lists' }));
  await app.send(input, keyed('a', 1));
  app.store<number[]>('lists').get('a')!.push(2);
  expect(app.store('lists').get('a')).toEqual([1]);
});

it('tells who owns a key', async () => {
  const app = await start(counter(), { partitions: 4 });
  await app.send(input, once('b'));
  const [{ partition }] = app.read(input);
  expect(app.store('count').ownerOf('b')).toMatchObject({ partition, isLocal: true, instance: 'test' });
});

it('names the stores that there are when asked for another', async () => {
  const app = await start(counter());
  expect(() => app.store('cuont')).toThrow('no store named "cuont". It has: count.');
});

it('gives the same first entries under any limit', async () => {
  const app = await start(counter(), { partitions: 7 });
  const keys = [...'abcdefghijklmnopqrstuvwxyz'];
  await app.send(input, once(keys.join('')));
  const keysOf = (range: object) =>
    app
      .store('count')
      .range(range)
      .map(({ key }) => key);
  for (let limit = 0; limit < 28; limit++) {
    expect(keysOf({ from: 'c', limit })).toEqual(keys.slice(2, 2 + limit));
    expect(keysOf({ to: 'x', reverse: true, limit })).toEqual(keys.slice(0, -3).toReversed().slice(0, limit));
  }
});
