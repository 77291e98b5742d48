import { startRedis, type TestDatabase } from '@rxactly/testing/servers/index';
import { Redis } from 'ioredis';
import { createClient } from 'redis';
import { deadLetter, topology } from 'rxactly';
import { redis, type RedisTransaction } from 'rxactly/redis';
import { afterAll, beforeAll, describe, expect, it, onTestFinished } from 'vitest';
import { gate, type Payment, payments, receipts, rig, until } from './support/rig';
import { sinkSuite } from './support/sink-suite';
import { openWire } from './support/wire';

let server: TestDatabase;
let wire: Awaited<ReturnType<typeof openWire>>;
let direct: Redis;
/** ioredis sends a command again by itself after a lost reply, and node-redis does not. */
const clients = {} as { ioredis: Redis; redis: any };

beforeAll(async () => {
  server = await startRedis();
  wire = await openWire(server.url);
  direct = new Redis(server.url).on('error', () => {});
  clients.ioredis = new Redis(wire.url);
  clients.redis = await createClient({ url: wire.url }).connect();
});
afterAll(async () => {
  direct.disconnect();
  clients.ioredis.disconnect();
  clients.redis.destroy();
  wire.close();
  await server.stop();
});

const caches = { ioredis: redis(() => clients.ioredis), redis: redis(() => clients.redis) };
const numbersIn = async (key: string) =>
  Object.fromEntries(Object.entries(await direct.hgetall(key)).map(([field, value]) => [field, Number(value)]));

describe.each(['redis', 'ioredis'] as const)('on %s', (client) => {
  const cache = caches[client];

  sinkSuite({
    wire: () => wire,
    commit: /\r\nHINCRBY\r\n/,
    crash: () => server.crash(),
    books: async ({ name }) => ({
      totals: () => numbersIn(name),
      credit: (options, hook) =>
        cache.sink({ name: 'credit', ...options }, async (records, tx, context) => {
          for (const { key, value } of records) tx.hIncrBy(name, key!, value.cents);
          await hook?.(
            records.map(({ value }) => value),
            context,
          );
        }),
      async backUp() {
        const keys = [name, `rxactly:sink:${name}:credit:positions`];
        const dumps = await Promise.all(keys.map((key) => direct.dumpBuffer(key)));
        return async () =>
          void (await direct.multi(keys.map((key, at) => ['restore', key, 0, dumps[at], 'REPLACE'])).exec());
      },
    }),
  });

  describe('an inbox', () => {
    it('runs the handler for one of many callers at once, however long it takes', async () => {
      const { name } = rig();
      const inbox = cache.inbox({ name, keep: '1d', lease: 300 });
      const call = () =>
        inbox.once('id', async (tx) => {
          await new Promise((resolve) => setTimeout(resolve, 400));
          tx.hIncrBy(name, 'a', 5);
          return { paid: true };
        });
      const answers = await Promise.all([call(), call(), call()]);
      expect(answers.map(({ isRepeat }) => isRepeat).sort()).toEqual([false, true, true]);
      expect(answers.map(({ result }) => result)).toEqual(Array(3).fill({ paid: true }));
      expect(await numbersIn(name)).toEqual({ a: 5 });
    });

    it('loses no message to a holder that fails or dies, and forgets old ids', async () => {
      const { name } = rig();
      const options = { name, keep: 500, lease: 100 };
      const inbox = cache.inbox(options);
      await expect(inbox.once('id', () => JSON.parse(''))).rejects.toThrow(SyntaxError);
      const doomed = new Redis(server.url);
      const died = gate();
      void redis(doomed)
        .inbox({ ...options, timeout: '5s' })
        .once('id', (tx) => (tx.hIncrBy(name, 'a', 1), doomed.disconnect(), died.open()))
        .catch(() => {});
      await died.opened;
      expect(await inbox.once('id', (tx) => tx.hIncrBy(name, 'a', 5))).toMatchObject({ isRepeat: false });
      expect(await numbersIn(name)).toEqual({ a: 5 });
      await until(async () => expect(await direct.keys(`rxactly:inbox:${name}:*`)).toEqual([]));
    });
  });
});

it('does not take its own first attempt for a repeat when the client sends it again', async () => {
  const { name } = rig();
  const answer = await caches.ioredis.inbox({ name, keep: '1d' }).once('id', (tx) => {
    void wire.next(/\r\nHINCRBY\r\n/, 'lose-reply');
    tx.hIncrBy(name, 'a', 5);
    return 'mine';
  });
  expect([answer, await numbersIn(name)]).toEqual([{ isRepeat: false, result: 'mine' }, { a: 5 }]);
});

it('stops when Redis has lost what is published, even if the sink writes it again first', async () => {
  const r = rig();
  const sink = caches.redis.sink<string, Payment>({ name: 'echo', sendsTo: [receipts] }, (records, _, { send }) =>
    send(
      receipts,
      records.map(({ value }) => ({ value })),
    ),
  );
  const echo = topology(r.name, ({ from }) => from(payments).pipe(sink));
  const first = await r.start(echo);
  r.pay(2);
  await until(() => expect(r.read('receipts')).toHaveLength(2));
  await first.stop();
  await direct.hset(`rxactly:sink:${r.name}:echo:relay`, { start: 0, end: 0 });
  await direct.rpush(`rxactly:sink:${r.name}:echo:outbox`, ...Array(3).fill('["receipts",1,null,null,null]'));
  expect((await (await r.start(echo)).failure).message).toMatch(/restored from a backup/);
});

describe('the commands of a batch', () => {
  function scene(...writes: ((tx: RedisTransaction, key: string) => void)[]) {
    const r = rig();
    const sink = caches.redis.sink<string, Payment>({ name: 'write' }, (records, tx) => {
      for (const { value } of records) {
        tx.incrBy(`${r.name}:count`, 1);
        writes[value.id](tx, `${r.name}:${value.id}`);
      }
    });
    writes.forEach((_, id) => r.append('payments', 0, `k${id}`, { id }));
    const app = topology(r.name, ({ from }) => from(payments).pipe(sink), { onError: deadLetter('dead') });
    return { ...r, run: () => r.start(app), count: async () => Number(await direct.get(`${r.name}:count`)) };
  }

  it('all do what Redis does', async () => {
    const s = scene(
      (tx, key) => (tx.set(key, Buffer.of(255)), tx.del(key), tx.sAdd(key, 'a'), tx.sAdd(key, 1n), tx.sRem(key, 'a')),
      (tx, key) => (tx.hSet(key, { a: 'x', b: 2 }), tx.hDel(key, 'a'), tx.hIncrBy(key, 'a', -3), tx.expire(key, '1h')),
      (tx, key) => (tx.zAdd(key, 1, 'a'), tx.zAdd(key, 2, 'b'), tx.zIncrBy(key, 0.5, 'a'), tx.zRem(key, 'b')),
      (tx, key) => (tx.rPush(key, 'b'), tx.rPush(key, 'c'), tx.lPush(key, 'a'), tx.lTrim(key, 0, 1)),
      (tx, key) => tx.xAdd(key, { a: 1 }),
    );
    await s.run();
    await until(async () => expect(await s.count()).toBe(5));
    const key = (id: number) => `${s.name}:${id}`;
    expect(await direct.smembers(key(0))).toEqual(['1']);
    expect([await numbersIn(key(1)), (await direct.ttl(key(1))) > 0]).toEqual([{ a: -3, b: 2 }, true]);
    expect([await direct.zcard(key(2)), await direct.zscore(key(2), 'a')]).toEqual([1, '1.5']);
    expect([await direct.lrange(key(3), 0, -1), await direct.xlen(key(4))]).toEqual([['a', 'b'], 1]);
  });

  it('are checked before any is applied', async () => {
    const s = scene(
      (tx, key) => tx.hIncrBy(key, 'stored as a list', 1),
      (tx, key) => (tx.set(key, 'text'), tx.sAdd(key, 'a')),
      (tx, key) => (tx.hSet(key, { a: '1.5' }), tx.hIncrBy(key, 'a', 1)),
      (tx, key) => tx.incrBy(key, 10),
      (tx, key) => tx.incrBy(key, 0.5),
      (tx, key) => tx.set(key, undefined as never),
      (tx, key) => tx.set(key, 'fine'),
    );
    await direct.rpush(`${s.name}:0`, 'a');
    await direct.set(`${s.name}:3`, '9223372036854775800');
    await s.run();
    await until(() => expect(s.read('dead')).toHaveLength(6));
    await until(async () => expect(await direct.get(`${s.name}:6`)).toBe('fine'));
    expect(await s.count()).toBe(1);
  });

  it('stop the app, and are not repeated, if one fails all the same', async () => {
    const s = scene((tx, key) => tx.xAdd(key, { a: 1 }));
    await direct.xadd(`${s.name}:0`, '18446744073709551615-18446744073709551615', 'last', 'possible');
    for (let run = 0; run < 2; run++) expect((await (await s.run()).failure).message).toMatch(/failed halfway/);
    expect(await s.count()).toBe(1);
  });

  it('are refused by a server that may evict what is done', async () => {
    const s = scene((tx, key) => tx.set(key, 1));
    await direct.config('SET', 'maxmemory', '1gb', 'maxmemory-policy', 'allkeys-lru');
    onTestFinished(async () => void (await direct.config('SET', 'maxmemory', '0')));
    expect((await (await s.run()).failure).message).toMatch(/noeviction/);
    await direct.config('SET', 'maxmemory-policy', 'volatile-lru');
    await expect(caches.redis.inbox({ name: s.name, keep: '1d' }).once(1, () => {})).rejects.toThrow(/noeviction/);
  });
});
