import {
  bytes,
  defineOperator,
  filter,
  flatMap,
  map,
  mapAsync,
  OutageError,
  RecordError,
  scan,
  text,
  to,
  topic,
} from 'rxactly';
import * as rx from 'rxjs';
import { describe, expect, it } from 'vitest';
import { input, keyed, output, piping, spread, upTo, valuesIn } from './fixtures';

const cause = new Error('refused');
const failOn = (bad) => (n) => {
  if (n === bad) throw cause;
  return n;
};
const committedOffset = (app) => app.cluster.committedOffsets('app', [{ topic: 'input', partition: 0 }])[0].offset;
const counting = () => scan((_, n) => n, 0, { name: 'last' });

describe('a step that throws', () => {
  const shapes = {
    synchronous: () => [map(failOn(3))],
    asynchronous: () => [mapAsync(async (n) => failOn(3)(n))],
    'before a call': () => [map(failOn(3)), mapAsync(async (n) => n)],
    'after a call': () => [mapAsync(async (n) => n), counting(), map(failOn(3))],
    'a call after state': () => [counting(), mapAsync(async (n) => failOn(3)(n))],
  };

  it.each(Object.entries(shapes))('stops the app with what came before committed: %s', async (_, steps) => {
    const app = await piping(...steps(), to(output));
    const error = await app.send(input, spread(...upTo(8))).catch((reason) => reason);
    expect(error).toBeInstanceOf(RecordError);
    expect(error).toMatchObject({ topology: 'app', topic: 'input', partition: 0, offset: 3, cause });
    expect(error.message).toMatch(
      /Step "map(Async)?" of "app" failed on offset 3 of topic "input", partition 0: refused/,
    );
    expect([valuesIn(app), committedOffset(app)]).toEqual([[0, 1, 2], 3]);
  });

  it("leaves none of the record's earlier outputs or state", async () => {
    let bad = 21;
    const app = await piping(
      flatMap((n: number) => [10 * n, 10 * n + 1]),
      scan((all, n) => [...all, n], [], { name: 'all' }),
      map((all: number[]) => (failOn(bad)(all.at(-1)), all.join())),
      to(output),
    );
    await expect(app.send(input, keyed('a', 1, 2))).rejects.toThrow('refused');
    expect(valuesIn(app)).toEqual(['10', '10,11']);
    bad = -1;
    await app.crash();
    expect(valuesIn(app).slice(2)).toEqual(['10,11,20', '10,11,20,21']);
  });

  it("does not call for the key's next record", async () => {
    const called = [];
    const app = await piping(
      mapAsync(async (n) => (called.push(n), failOn(1)(n))),
      to(output),
    );
    await expect(app.send(input, keyed('a', 0, 1, 2))).rejects.toThrow();
    expect(called).toEqual([0, 1]);
  });

  it('leaves its share of the concurrency to the records before it', async () => {
    const app = await piping(
      mapAsync(async (n) => failOn(2)(n), { concurrency: 1 }),
      to(output),
    );
    await expect(app.send(input, [...keyed('a', 0), ...keyed('b', 1), ...keyed('a', 2)])).rejects.toThrow('refused');
    expect(valuesIn(app)).toEqual([0, 1]);
  });

  it('reuses the finished calls of the records that have to run again', async () => {
    const called = [];
    const app = await piping(
      counting(),
      mapAsync(async (n) => (called.push(n), failOn(3)(n))),
      to(output),
    );
    await expect(app.send(input, spread(0, 1, 2, 3))).rejects.toThrow();
    expect(called).toEqual([0, 1, 2, 3]);
  });

  it('is waited out if it is an outage', async () => {
    let isDown = true;
    const app = await piping(
      counting(),
      mapAsync(async (n) => (isDown && n === 1 ? Promise.reject(new OutageError('down')) : n)),
      to(output),
    );
    await app.send(input, spread(0, 1, 2));
    await app.advance('10m');
    expect(valuesIn(app)).not.toContain(1);
    isDown = false;
    await app.advance('10s');
    expect(valuesIn(app)).toEqual([0, 1, 2]);
  });
});

describe('a record', () => {
  it('that does not decode stops the app, without showing its contents', async () => {
    const raw = topic('input', { key: text(), value: bytes() });
    const app = await piping(to(output));
    const error = await app
      .send(raw, keyed('a', ...['{"n":1}', '{"card":4111', '{"n":3}'].map((json) => Buffer.from(json))))
      .catch((reason) => reason);
    expect(error).toMatchObject({ step: 'from input', offset: 1 });
    expect(error.message).not.toContain('4111');
    expect(valuesIn(app)).toEqual([{ n: 1 }]);
  });

  it('that is too large for its topic stops the app at that record', async () => {
    const app = await piping(
      map((length: number) => 'x'.repeat(length)),
      to(output),
    );
    await expect(app.send(input, keyed('a', 1, 2_000_000, 1))).rejects.toThrow(/offset 1.*max\.message\.bytes/);
    expect([valuesIn(app), committedOffset(app)]).toEqual([['x'], 1]);
  });

  it('with no key is refused by a keyed step, which names keyBy', async () => {
    const app = await piping(counting(), to(output));
    await expect(app.send(input, { value: 1 })).rejects.toThrow(/no key.*keyBy/);
  });
});

describe('an operator that would lose records', () => {
  const custom = (create) => defineOperator({ kind: 'custom', create });

  it('stops the app when it completes early', async () => {
    const app = await piping(
      custom(() => rx.take(2)),
      to(output),
    );
    await expect(app.send(input, keyed('a', 0, 1, 2))).rejects.toThrow(/"custom".*completed/);
    expect(committedOffset(app)).toBe(valuesIn(app).length);
  });

  it('stops the app when it lets go of its input', async () => {
    const app = await piping(
      custom(() => rx.pipe(rx.take(1), rx.concatWith(rx.NEVER))),
      to(output),
    );
    await expect(app.send(input, keyed('a', 0, 1))).rejects.toThrow(/stopped listening/);
    expect([valuesIn(app), committedOffset(app)]).toEqual([[0], 1]);
  });

  it('stops the app when it emits late', async () => {
    const app = await piping(
      custom(() => rx.delay(10)),
      to(output),
    );
    await app.send(input, keyed('a', 0));
    await expect(app.advance(10)).rejects.toThrow(/later than its input/);
  });

  it('is refused when it hands a promise to a step that does not await', async () => {
    expect(() => filter((async () => false) as never)).toThrow(/mapAsync/);
    const app = await piping(filter((() => Promise.resolve(false)) as never), to(output));
    await expect(app.send(input, keyed('a', 0))).rejects.toThrow(/does not await/);
  });
});
