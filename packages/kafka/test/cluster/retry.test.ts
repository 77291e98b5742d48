import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { Retrier } from '../../src/cluster/retry';
import { ConnectionError, errorOf } from '../../src/protocol/errors';

beforeEach(() => void vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout', 'performance'] }));
afterEach(() => void vi.useRealTimers());

/** When each attempt was made, where all fail with that error. */
async function attemptsOn(error: Error, retrier = new Retrier()) {
  const start = performance.now();
  const times: number[] = [];
  const ended = retrier
    .run(() => (times.push(performance.now() - start), Promise.reject(error)))
    .catch((last: unknown) => last);
  await vi.runAllTimersAsync();
  expect(await ended).toBe(error);
  return times;
}

test('gives up on too few replicas after 15 seconds', async () => {
  expect((await attemptsOn(errorOf(19, { action: 'write' }))).at(-1)! / 1000).toBeCloseTo(15, 0);
});

test('asks again at once while the last transaction is ending, and then by the millisecond', async () => {
  expect((await attemptsOn(errorOf(51, { action: 'write' }))).slice(0, 7)).toEqual([0, 0, 0, 0, 1, 2, 3]);
});

test('does not retry what cannot change', async () => {
  expect(await attemptsOn(errorOf(90, { action: 'write' }))).toEqual([0]);
});

test('reconnects as the retry options say', async () => {
  const retrier = new Retrier({ retries: 4, initialRetryTime: 1000, multiplier: 3, factor: 0, maxRetryTime: 10_000 });
  expect(await attemptsOn(new ConnectionError('down', false), retrier)).toEqual([0, 1000, 4000, 13_000, 23_000]);
});

test('ends a pause on closing, and leaves no timer', async () => {
  const retrier = new Retrier();
  const pausing = retrier.begin()(new ConnectionError('down', false));
  retrier.close();
  await expect(pausing).rejects.toMatchObject({ kind: 'closed' });
  expect(vi.getTimerCount()).toBe(0);
});
