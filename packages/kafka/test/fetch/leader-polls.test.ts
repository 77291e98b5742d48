import { type Chunk, type FetchRequest, LogError } from '@rxactly/core/log/index';
import { setImmediate as settle } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { FetchCall } from '../../src/fetch/fetch-call';
import { LeaderPolls } from '../../src/fetch/leader-polls';

const chunk = (nextOffset: number, endOffset = nextOffset): Chunk => ({
  batches: [],
  nextOffset,
  leaderEpoch: 0,
  stableOffset: endOffset,
  endOffset,
});

function leader() {
  const requests: { asked: string; answer(...results: (Chunk | Error)[]): Promise<void> }[] = [];
  const polls: LeaderPolls = new LeaderPolls(
    (reads, maxWaitMs) =>
      new Promise((resolve) =>
        requests.push({
          asked: `${reads.map(([{ request }]) => `${request.partition}@${request.offset}`).join(' ')} for ${maxWaitMs} ms`,
          answer: (...results) => (resolve(results), settle()),
        }),
      ),
    (call) => polls.add(call),
    (call, error) => call.reject(error),
  );
  const fetch = (partition: number, wait: boolean, more: Partial<FetchRequest> = {}) =>
    new Promise<Chunk>((resolve, reject) => {
      const request = { topic: 't', topicId: 'id', partition, offset: 0, wait, ...more };
      const call: FetchCall = {
        request,
        key: `${partition}`,
        lastEpoch: request.leaderEpoch ?? -1,
        currentLeaderEpoch: 0,
        knownEndOffset: request.knownEndOffset,
        queue: undefined,
        pause: undefined,
        resolve: (found) => (call.queue?.delete(call), resolve(found)),
        reject,
      };
      polls.add(call);
    });
  return { requests, fetch, asked: () => settle().then(() => requests.map(({ asked }) => asked)) };
}

test('puts a call made on getting an answer into the same long poll as those still waiting', async () => {
  const { requests, fetch, asked } = leader();
  void fetch(0, true).then(async ({ nextOffset }) => fetch(0, true, { offset: await Promise.resolve(nextOffset) }));
  void fetch(1, true);
  await settle();
  await requests[0].answer(chunk(5), chunk(0));
  expect(await asked()).toEqual(['0@0 1@0 for 500 ms', '1@0 0@5 for 500 ms']);
});

test('answers a call that does not wait while a long poll is in flight', async () => {
  const { requests, fetch, asked } = leader();
  void fetch(0, true);
  await settle();
  const prompt = fetch(1, false);
  expect(await asked()).toEqual(['0@0 for 500 ms', '1@0 for 0 ms']);
  await requests[1].answer(chunk(0));
  expect(await prompt).toEqual(chunk(0));
});

test('polls briefly for a call that missed the long poll, until the next one takes it along', async () => {
  const { requests, fetch, asked } = leader();
  void fetch(0, true);
  await settle();
  void fetch(1, true);
  await settle();
  await requests[1].answer(chunk(0));
  await requests[0].answer(chunk(0));
  await requests[2].answer(chunk(0));
  expect(await asked()).toEqual(['0@0 for 500 ms', '1@0 for 10 ms', '1@0 for 10 ms', '1@0 0@0 for 500 ms']);
});

test('asks first for a partition that found no room in the last response', async () => {
  const { requests, fetch, asked } = leader();
  void fetch(0, false).then(() => fetch(0, false, { offset: 5 }));
  void fetch(1, false);
  await settle();
  await requests[0].answer(chunk(5, 99), chunk(0, 99));
  expect((await asked())[1]).toBe('1@0 0@5 for 0 ms');
});

test('shares one read between calls for one offset, and gives another offset its own request', async () => {
  const { requests, fetch, asked } = leader();
  const shared = Promise.all([fetch(0, true), fetch(0, true)]);
  void fetch(0, true, { offset: 7 });
  expect(await asked()).toEqual(['0@0 for 500 ms', '0@7 for 10 ms']);
  await requests[0].answer(chunk(3));
  expect(await shared).toEqual([chunk(3), chunk(3)]);
});

test('blames a cut-back log only on the call whose leader epoch shows it', async () => {
  const { requests, fetch } = leader();
  const unaware = fetch(0, false);
  const aware = fetch(0, false, { leaderEpoch: 2 }).catch((error: unknown) => error);
  await settle();
  await requests[0].answer(new LogError('out-of-range', 'cut back'));
  await requests[1].answer(chunk(1));
  expect([await aware, await unaware]).toMatchObject([{ kind: 'out-of-range' }, chunk(1)]);
});

test('wakes a waiting call when only the end offset has moved', async () => {
  const { requests, fetch } = leader();
  const waiting = fetch(0, true, { knownEndOffset: 4 });
  await settle();
  await requests[0].answer({ ...chunk(0), endOffset: 4 });
  await requests[1].answer({ ...chunk(0), endOffset: 6 });
  expect(await waiting).toMatchObject({ nextOffset: 0, endOffset: 6 });
});
