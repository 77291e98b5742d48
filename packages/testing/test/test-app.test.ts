import { scrypt } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { setTimeout as realSleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { call, type Codec, ConfigError, defineOperator, json, keyBy, map, mapAsync, nullable } from '@rxactly/core';
import { type Operator, perRecord, RecordError, scan, text, timers, to, topic, topology } from '@rxactly/core';
import { catchError, delay, firstValueFrom, Observable, of, retry, tap, timeout, timer } from 'rxjs';
import { describe, expect, it, onTestFinished } from 'vitest';
import { testApp } from '../src';

const numbers = { key: text(), value: json<number>() };
const input = topic('input', numbers);
const output = topic('output', numbers);

const through = (step: Operator<string, number>) => topology('app', ({ from }) => from(input).pipe(step, to(output)));
const sums = through(scan((sum, n: number) => sum + n, 0, { name: 'sum' }));
const values = (app) => app.read(output).map(({ value }) => value);
const one = { key: 'a', value: 1 };

describe('testApp', () => {
  it('gives the committed records, with their time and headers', async () => {
    const app = await testApp(through(map((n) => n * 2)), { now: new Date(5000) });
    await app.send(input, { key: 'a', value: 1, timestamp: 7, headers: { trace: 'x' } });
    await app.send(input, [{ value: 2 }, { key: 'b', value: 3 }]);
    const records = app.read(output);
    expect(records).toMatchObject([
      { key: 'a', value: 2, timestamp: 7, partition: 0, offset: 0 },
      { key: null, value: 4, timestamp: 5000 },
      { key: 'b', value: 6, timestamp: 5000 },
    ]);
    expect([records[0].headers.get('trace'), app.now()]).toEqual(['x', 5000]);
  });

  it('gets through a large send with no time passing', async () => {
    const app = await testApp(sums, { partitions: 4, now: 0 });
    await app.send(
      input,
      Array.from({ length: 100_000 }, (_, index) => ({ key: `k${index % 50}`, value: 1 })),
    );
    expect([app.read(output).length, app.store('sum').get('k7'), app.now()]).toEqual([100_000, 2000, 0]);
    expect(new Set(app.read(output).map(({ partition }) => partition)).size).toBe(4);
  });

  it('keeps state through a crash, a restart and a repartition', async () => {
    const byParity = topology('app', ({ from }) =>
      from(input).pipe(
        keyBy((n) => (n % 2 ? 'odd' : 'even'), { name: 'parity' }),
        scan((sum, n) => sum + n, 0, { name: 'sum' }),
      ),
    );
    const app = await testApp(byParity, { partitions: 3 });
    const sum = app.store('sum');
    await app.send(
      input,
      [1, 2, 3].map((value) => ({ key: `k${value}`, value })),
    );
    await app.crash();
    await app.send(input, { key: 'a', value: 5 });
    await app.restart();
    expect([sum.get('odd'), sum.get('even')]).toEqual([9, 2]);
  });

  it('runs a record again after a crash in its handler, and counts it once', async () => {
    let calls = 0;
    const app = await testApp(
      through(
        perRecord(
          tap(() => calls++),
          delay(1000),
        ),
      ),
    );
    await app.send(input, one);
    await app.crash();
    await app.advance('1s');
    expect([calls, values(app)]).toEqual([2, [1]]);
  });

  it('passes deps to the handlers', async () => {
    const scaled = topology<{ rate: number }>('app', ({ from, deps }) =>
      from(input).pipe(
        map((n) => n * deps.rate),
        to(output),
      ),
    );
    const app = await testApp(scaled, { deps: { rate: 3 } });
    await app.send(input, one);
    expect(values(app)).toEqual([3]);
  });

  it('creates the topics that a pattern matches or a function picks', async () => {
    const routed = topology('app', ({ from }) => from(/^in-/, numbers).pipe(to((n) => topic(`out-${n}`, numbers))));
    const app = await testApp(routed);
    await app.send(topic('in-a', numbers), one);
    await app.send(topic('in-b', numbers), one);
    expect(app.read(topic('out-1', numbers))).toHaveLength(2);
  });

  it('uses a codec’s stand-in, so that it needs no server', async () => {
    const offline = () => json<number>();
    const served: Codec<number> = {
      ...text(),
      prepare: () => Promise.reject(new Error('no server')),
      offline,
    } as never;
    const [a, b] = ['a', 'b'].map((name) => topic(name, { key: text(), value: nullable(served) }));
    const app = await testApp(topology('app', ({ from }) => from(a).pipe(to(b))));
    await app.send(a, [one, { key: 'a', value: null }]);
    expect(app.read(b).map(({ value }) => value)).toEqual([1, null]);
  });

  it('rejects with the app’s failure, and goes on once the topology is mended', async () => {
    const app = await testApp(through(map((n) => (n === 2 ? JSON.parse('{') : n))));
    const failure = await app
      .send(
        input,
        [1, 2, 3].map((value) => ({ key: 'a', value })),
      )
      .catch((error) => error);
    expect(failure).toBeInstanceOf(RecordError);
    expect([failure.offset, values(app)]).toEqual([1, [1]]);
    await expect(app.advance('1s')).rejects.toBe(failure);
    await expect(app.send(input, one)).rejects.toBe(failure);
    await app.restart(through(map((n) => n)));
    expect(values(app)).toEqual([1, 2, 3]);
  });

  it('refuses what is set up wrongly, and a send after stop', async () => {
    await expect(testApp(sums, { partition: 2 } as never)).rejects.toThrow('has no option "partition"');
    const both = topology('app', ({ from }) => from([input, output]).pipe(scan((n) => n, 0, { name: 'sum' })));
    await expect(testApp(both, { partitions: { input: 2 } })).rejects.toThrow(ConfigError);
    const app = await testApp(sums);
    await expect(app.send(input, 5 as never)).rejects.toThrow('needs a value');
    await app.stop();
    await expect(app.send(input, one)).rejects.toThrow('has been stopped');
  });
});

describe('time in testApp', () => {
  const WEEK = 7 * 86_400_000;
  const due = timers({ name: 'due', time: 'wall' });
  const reminders = through(
    defineOperator<string, number>({
      kind: 'remind',
      keyed: true,
      timers: [due],
      create: (context) => {
        const queue = context.timers(due, (fired) => emit(fired.withValue(context.now())));
        let emit;
        return (source) =>
          new Observable((subscriber) => {
            emit = (record) => subscriber.next(record);
            return source.subscribe((record) => queue.set(record, 0, context.now() + WEEK));
          });
      },
    }),
  );

  it('fires a timer at its very time, and sends no heartbeats on the way', async () => {
    const app = await testApp(reminders, { now: 0 });
    await app.send(input, one);
    let requests = 0;
    app.cluster.setFaults({ request: () => void requests++ });
    await app.advance(WEEK - 1);
    expect([values(app), requests]).toEqual([[], 0]);
    await app.advance('7d');
    expect(values(app)).toEqual([WEEK]);
  });

  it('fires a timer that came due while the app was down', async () => {
    const app = await testApp(reminders, { now: 0 });
    await app.send(input, one);
    await app.crash({ downFor: '14d' });
    expect(values(app)).toEqual([2 * WEEK]);
  });

  it('times out and retries by the virtual clock', async () => {
    const times: number[] = [];
    const hang = () => new Promise<number>(() => times.push(app.now()));
    const step = perRecord(
      call(hang),
      timeout(5000),
      retry({ count: 2, delay: 60_000 }),
      catchError(() => of(-1)),
    );
    const app = await testApp(through(step), { now: 0 });
    await app.send(input, one);
    await app.advance(134_999);
    expect([times, values(app)]).toEqual([[0, 65_000, 130_000], []]);
    await app.advance(1);
    expect(values(app)).toEqual([-1]);
  });

  it('waits for real timers and I/O, which no virtual timeout overtakes', async () => {
    const slow = async (n: number) => {
      await realSleep(30);
      await promisify(scrypt)('a', 'b', 8);
      return n + Math.sign((await readFile(import.meta.filename)).length);
    };
    const app = await testApp(through(perRecord(delay(10), call(slow), timeout(11), delay(10), call(slow))));
    await app.send(input, one);
    await app.advance('1h');
    expect(values(app)).toEqual([3]);
  });

  it('waits for a reply on a connection that was open already', async () => {
    const server = createServer((socket) => socket.on('data', (data) => setTimeout(() => socket.end(data), 20)));
    await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
    const socket = connect(server.address().port, '127.0.0.1');
    onTestFinished(() => new Promise((resolve) => server.close(resolve)));
    await new Promise((resolve) => socket.once('connect', resolve));
    const echo = (n: number) =>
      new Promise<number>((resolve) => socket.once('data', (data) => resolve(Number(data))).write(`${n}`));
    const app = await testApp(through(mapAsync(echo)), { patience: '20s' });
    await app.send(input, one);
    expect(values(app)).toEqual([1]);
  });

  it('goes on without a handler that the test itself holds up', async () => {
    let release!: (value: number) => void;
    const app = await testApp(through(mapAsync(() => new Promise<number>((resolve) => (release = resolve)))));
    await app.send(input, one);
    expect(values(app)).toEqual([]);
    release(9);
    await app.advance(0);
    expect(values(app)).toEqual([9]);
  });

  it('says so when it stops waiting for real work', async () => {
    const warnings: string[] = [];
    const logger = { warn: (message: string) => warnings.push(message), error() {} };
    const step = mapAsync((n: number, { signal }) => realSleep(60_000, n, { signal }));
    const app = await testApp(through(step), { patience: 20, logger });
    await app.send(input, one);
    await app.stop();
    expect(warnings).toEqual([expect.stringContaining('Raise patience')]);
  });

  it('leaves RxJS on real time outside, and each app on its own clock', async () => {
    const [early, late] = await Promise.all([0, 1].map(() => testApp(through(perRecord(delay(60_000))))));
    await Promise.all([early.send(input, one), late.send(input, one)]);
    expect(await firstValueFrom(timer(5))).toBe(0);
    await early.advance('1m');
    expect([values(early), values(late)]).toEqual([[1], []]);
  });
});
