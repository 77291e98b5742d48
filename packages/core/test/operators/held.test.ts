import { describe, expect, it } from 'vitest';
import {
  bufferCount,
  bufferTime,
  compose,
  debounceTime,
  delay,
  mapAsync,
  perRecord,
  call,
  throttleTime,
} from '../../src';
import { addBacklog, crashDuring, input, keyed, output, start, through, valuesOf } from './durable-rig';

const name = 'held';
type Options = { name: string; version?: number; migrate?: (stored: unknown) => unknown };

describe.each([
  ['delay', (options: Options) => delay('1m', options), (value: unknown) => value],
  ['debounceTime', (options: Options) => debounceTime('1m', options), (value: unknown) => value],
  ['bufferTime', (options: Options) => bufferTime('1m', options), (value: unknown) => [value]],
  [
    'throttleTime',
    (options: Options) => throttleTime('1m', { ...options, leading: false, trailing: true }),
    (value: unknown) => value,
  ],
])('%s', (_, holding, shape) => {
  it('releases a record once, with its timestamp and headers, if it crashes while doing so', async () => {
    const app = await start(holding({ name }));
    const headers = [['trace', 'one'] as const, ['trace', 'two'] as const, ['none', null] as const];
    await app.send(input, { key: 'a', value: 1, timestamp: 42, headers });
    await app.advance(59_999);
    expect(valuesOf(app)).toEqual([]);
    await crashDuring(app, () => app.advance(1));
    await app.advance('1h');
    const records = app.read(output);
    expect(records).toMatchObject([{ key: 'a', value: shape(1), timestamp: 42 }]);
    expect([records[0].headers.all('trace'), records[0].headers.get('none')]).toEqual([['one', 'two'], null]);
    expect(app.store(name).range()).toEqual([]);
  });

  it('migrates the values that it holds', async () => {
    const app = await start(holding({ name }));
    await app.send(input, keyed('a', 1));
    await app.restart(through(holding({ name, version: 2, migrate: (cents) => ({ cents }) })));
    await app.advance('1m');
    expect(valuesOf(app)).toEqual([shape({ cents: 1 })]);
  });
});

it('writes about as much for the thousandth value of a buffer as for the first', async () => {
  const app = await start(bufferCount(2000, { name }));
  const changelog = { topic: 'app.held.changelog', partition: 0 };
  const bytesFor = async (values: unknown[]) => {
    const offset = app.cluster.offset(changelog, 'end');
    await app.send(input, keyed('a', ...values));
    return app.cluster.read({ ...changelog, offset }).reduce((sum, { value }) => sum + (value?.length ?? 0), 0);
  };
  const first = await bytesFor(['value']);
  await bytesFor(Array(998).fill('value'));
  expect(await bytesFor(['value'])).toBeLessThan(2 * first);
});

it('loses no value when a deploy makes a buffer smaller', async () => {
  const app = await start(bufferCount(9, { name }));
  await app.send(input, keyed('a', 1, 2, 3, 4));
  await app.restart(through(bufferCount(2, { name })));
  await app.send(input, keyed('a', 5, 6));
  expect(valuesOf(app).join(' ')).toBe('1,2 3,4 5,6');
});

it('closes an overdue buffer before it takes in the backlog', async () => {
  const app = await start(bufferTime('1m', { name }));
  await app.send(input, keyed('a', 1));
  addBacklog(app, keyed('a', 2, 3));
  await app.crash({ downFor: '1h' });
  await app.advance('1m');
  expect(valuesOf(app)).toEqual([[1], [2, 3]]);
});

it('keeps the order of a key when a deploy makes the delay shorter', async () => {
  const app = await start(delay('1h', { name }));
  await app.send(input, keyed('a', 1));
  await app.restart(through(delay('1s', { name })));
  await app.send(input, keyed('a', 2));
  await app.advance('1h');
  expect(valuesOf(app)).toEqual([1, 2]);
});

it('delays until a date', async () => {
  const app = await start(delay(new Date(5000), { name }), { now: 0 });
  await app.send(input, keyed('a', 1));
  await app.advance(4999);
  expect(valuesOf(app)).toEqual([]);
  await app.advance(1);
  expect(valuesOf(app)).toEqual([1]);
});

it('gives each delayed record its own idempotency key, also within one millisecond', async () => {
  const keyOfCall = perRecord(call((_, { idempotencyKey }) => idempotencyKey));
  const app = await start(compose(delay(0, { name }), keyOfCall));
  await app.send(input, keyed('a', 1, 1));
  await app.send(input, keyed('a', 1));
  await app.advance(1);
  expect(new Set(valuesOf(app)).size).toBe(3);
});

it('holds records between two asynchronous steps', async () => {
  const double = () => mapAsync(async (value: number) => value * 2);
  const app = await start(compose(double(), delay('1s', { name }), double()));
  await app.send(input, keyed('a', 1, 2, 3));
  await crashDuring(app, () => app.advance('1s'));
  expect(valuesOf(app)).toEqual([4, 8, 12]);
});

it('refuses a wrong set-up when it is built', () => {
  expect(() => bufferCount(0, { name })).toThrow('size of bufferCount()');
  expect(() => bufferTime('1s', 500 as never, 9, { name })).toThrow('no creation interval');
  expect(() => debounceTime('soon' as never, { name })).toThrow('time of debounceTime()');
  expect(() => delay(new Date(NaN), { name })).toThrow('date of delay()');
  expect(() => delay(1, undefined as never)).toThrow('needs an object of options');
  expect(() => throttleTime(1, { name, leading: false })).toThrow('emits nothing');
});
