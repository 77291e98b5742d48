import { describe, expect, it } from 'vitest';
import { compose, count, dedupe } from '../../src';
import { crashDuring, input, keyed, output, start, valuesOf } from './durable-rig';

const byValue = (scope: 'key' | 'topic' = 'key') =>
  dedupe({ name: 'seen', id: (value: string) => value, within: '1h', scope });

describe.each(['key', 'topic'] as const)('with the scope of a %s', (scope) => {
  const byIndex = (ids: unknown[]) =>
    dedupe({ name: 'seen', id: (index: number) => ids[index] as string, within: '1h', scope });

  it('lets each id through once, also where its first sight is replayed', async () => {
    const app = await start(byValue(scope));
    await crashDuring(app, () => app.send(input, keyed('a', 'x', 'y', 'x')));
    await app.crash();
    await app.send(input, keyed('a', 'y', 'z'));
    expect(valuesOf(app)).toEqual(['x', 'y', 'z']);
  });

  it('counts from the first sight, by record time', async () => {
    const app = await start(byValue(scope));
    const first = app.now();
    await app.advance('1d');
    const ages = [0, 3_599_999, -5, 3_600_000, 3_600_001];
    await app.send(
      input,
      ages.map((age) => ({ key: 'a', value: 'x', timestamp: first + age })),
    );
    expect(app.read(output).map(({ timestamp }) => timestamp - first)).toEqual([0, 3_600_000]);
  });

  it('forgets no id because of one record that is dated years ahead', async () => {
    const app = await start(byValue(scope));
    await app.send(input, keyed('a', 'x'));
    await app.send(input, { key: 'a', value: 'future', timestamp: app.now() + 1e11 });
    await app.send(input, keyed('a', 'x'));
    expect(valuesOf(app)).toEqual(['x', 'future']);
  });

  it('takes equal numbers for one id, whatever their type, and all else for different ones', async () => {
    const ids = [1, 1n, '1', Buffer.from('1'), new Uint8Array([49]), 0, -0, 2n ** 53n, 2n ** 53n + 1n, 'a', 'A'];
    const app = await start(byIndex([...ids, '\ud800', '\ud801']));
    await app.send(input, keyed('a', ...ids.keys(), 11, 12));
    expect(valuesOf(app)).toEqual([0, 2, 3, 5, 7, 8, 9, 10, 11, 12]);
  });

  it.each([
    [undefined, 'is missing'],
    [null, 'is missing'],
    ['', 'is empty'],
    [Buffer.alloc(0), 'is empty'],
    [NaN, 'is NaN'],
    [2 ** 53, 'too large to be exact'],
    [-Infinity, 'too large to be exact'],
    [{}, 'of type object'],
  ])('refuses an id of %o', async (id, message) => {
    const app = await start(byIndex([id]));
    await expect(app.send(input, keyed('a', 0))).rejects.toThrow(message);
  });
});

it('counts ids per key by default', async () => {
  const app = await start(byValue());
  await app.send(input, [...keyed('a', 'x'), ...keyed('b', 'x', 'x')]);
  expect(app.read(output).map(({ key }) => key)).toEqual(['a', 'b']);
});

it('finds a repeat in another partition across the topic, and gives back key, time and headers', async () => {
  const app = await start(byValue('topic'), { partitions: 4 });
  await app.send(input, { key: 'a', value: 'x', timestamp: app.now() - 7, headers: { trace: 't' } });
  await app.send(input, [...['b', 'c', 'd', 'e'].map((key) => ({ key, value: 'x' })), { value: 'keyless' }]);
  const records = app.read(output);
  expect(records).toHaveLength(2);
  const first = records.find(({ value }) => value === 'x')!;
  expect([first.key, app.now() - first.timestamp, first.headers.get('trace')]).toEqual(['a', 7, 't']);
  expect(records.find(({ value }) => value === 'keyless')!.key).toBeNull();
});

it('brings keys together again for a stateful step after the topic-wide form', async () => {
  const app = await start(compose(byValue('topic'), count({ name: 'count' })), { partitions: 4 });
  await app.send(input, keyed('a', ...'abcdefghabc'));
  expect(valuesOf(app)).toEqual([1, 2, 3, 4, 5, 6, 7, 8]);
});

it('needs to be told how long ids count', () => {
  expect(() => dedupe({ name: 'seen', id: String } as never)).toThrow('The within of dedupe "seen"');
});
