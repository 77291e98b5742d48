import fc from 'fast-check';
import { branch, call, flatMap, map, mapAsync, merge, OutageError, perBatch, perRecord, scan, to } from 'rxactly';
import * as rx from 'rxjs';
import { describe, expect, it } from 'vitest';
import { input, keyed, output, piping, spread, started, upTo, valuesIn } from './fixtures';

const waitFor = (pick) => rx.mergeMap((value) => rx.timer(pick(value)).pipe(rx.map(() => value)));
const never = () => new Promise(() => {});

describe('perRecord', () => {
  it('runs keys side by side, and releases in input order', async () => {
    const app = await piping(perRecord(waitFor((ms) => ms)), to(output));
    await app.send(input, spread(300, 100, 200));
    await app.advance(299);
    expect(valuesIn(app)).toEqual([]);
    await app.advance(1);
    expect(valuesIn(app)).toEqual([300, 100, 200]);
  });

  it('commits what is finished while a later record is still at work', async () => {
    const app = await piping(perRecord(waitFor((ms) => ms)), to(output));
    await app.send(input, spread(10, 60_000));
    await app.advance(10);
    await app.crash();
    expect(valuesIn(app)).toEqual([10]);
    await app.advance('1m');
    expect(valuesIn(app)).toEqual([10, 60_000]);
  });

  it('takes one record at a time per key, and no more than its concurrency in all', async () => {
    const running = new Set();
    let most = 0;
    const work = async (_, { record }) => {
      expect(running.has(record.key)).toBe(false);
      most = Math.max(most, running.add(record.key).size);
      await new Promise((resolve) => setImmediate(resolve));
      running.delete(record.key);
      return record.offset;
    };
    const app = await piping(mapAsync(work, { concurrency: 3 }), to(output));
    await app.send(
      input,
      upTo(100).map((value) => ({ key: `k${(value * value) % 11}`, value })),
    );
    expect([most, valuesIn(app)]).toEqual([3, upTo(100)]);
  });

  it('holds outputs until the subscription completes, so a retry by the runtime doubles none', async () => {
    let tries = 0;
    const twoThenFail = rx.mergeMap((n) =>
      rx.concat(rx.of(n, n), tries++ === 0 ? rx.throwError(() => new OutageError('down')) : rx.EMPTY),
    );
    const app = await piping(perRecord(twoThenFail), to(output));
    await app.send(input, keyed('a', 1));
    await app.advance('1s');
    expect(valuesIn(app)).toEqual([1, 1]);
  });

  it('confines take and catchError to one record', async () => {
    const app = await piping(
      perRecord(
        rx.mergeMap((n) => (n === 2 ? rx.throwError(() => new Error()) : [n, 0])),
        rx.take(1),
        rx.catchError(() => rx.EMPTY),
      ),
      to(output),
    );
    await app.send(input, keyed('a', 1, 2, 3));
    expect(valuesIn(app)).toEqual([1, 3]);
  });

  it('does not overflow the stack when many synchronous records follow an asynchronous one', async () => {
    const app = await piping(
      perRecord(
        rx.mergeMap((n) => (n === 0 ? Promise.resolve(n) : [n])),
        { concurrency: 500 },
      ),
      to(output),
    );
    await app.send(input, keyed('a', ...upTo(20_000)));
    expect(valuesIn(app)).toEqual(upTo(20_000));
  });

  it('keeps the order of a key across a slow and a quick branch', async () => {
    await fc.assert(
      fc.asyncProperty(fc.array(fc.tuple(fc.nat(2), fc.nat(30), fc.nat(30)), { maxLength: 25 }), async (rows) => {
        const app = await started(({ from }) => {
          const { once, twice, rest } = branch(from(input), {
            once: ([way]) => way === 1,
            twice: ([way]) => way === 2,
          });
          const first = perRecord(waitFor((row) => row[1]));
          merge(twice.pipe(first, perRecord(waitFor((row) => row[2]))), rest, once.pipe(first)).pipe(to(output));
        });
        await app.send(
          input,
          rows.map((value, index) => ({ key: `k${index % 3}`, value })),
        );
        await app.advance('5s');
        expect(valuesIn(app)).toEqual(rows);
        await app.stop();
      }),
      { seed: 1, numRuns: 25 },
    );
  });

  it('never commits state ahead of the call that follows it', async () => {
    const app = await piping(
      scan((sum, n: number) => sum + n, 0, { name: 'sum' }),
      perRecord(waitFor(() => 1000)),
      to(output),
    );
    await app.send(input, keyed('a', 1, 2));
    await app.advance(1500);
    await app.crash();
    await app.advance('5s');
    expect(valuesIn(app)).toEqual([1, 3]);
  });
});

describe('call', () => {
  it('aborts on a timeout, and retries under the same idempotency key', async () => {
    const calls = [];
    const flaky = (value, { signal, idempotencyKey }) => (calls.push({ signal, idempotencyKey }) < 3 ? never() : value);
    const app = await piping(perRecord(call(flaky), rx.timeout(5000), rx.retry({ delay: 100 })), to(output));
    await app.send(input, keyed('a', 1));
    await app.advance('11s');
    expect(valuesIn(app)).toEqual([1]);
    expect(calls.map(({ signal }) => signal.aborted)).toEqual([true, true, false]);
    expect(new Set(calls.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  });

  it('has a key per output, call and step, and the same ones after a crash', async () => {
    const keys = [];
    const note = call((value, { idempotencyKey }) => (keys.push(idempotencyKey), value));
    const app = await piping(
      flatMap((n) => [n, n]),
      perRecord(
        note,
        rx.mergeMap((n) => [n, n]),
        note,
      ),
      perRecord(note),
      perRecord(waitFor(() => 10)),
      to(output),
    );
    await app.send(input, keyed('a', 1, 2));
    const before = keys.splice(0);
    await app.crash();
    expect(new Set(before).size).toBe(2 * (2 + 4 + 4));
    expect(keys.toSorted()).toEqual(before.toSorted());
    expect(before[0]).toMatch(/^[\da-f]{8}-[\da-f]{4}-8[\da-f]{3}-a[\da-f]{3}-[\da-f]{12}$/);
  });

  it('is refused where its key could differ on a replay', async () => {
    const app = await piping(perRecord(rx.mergeMap((n) => rx.of(n).pipe(call((m) => m)))), to(output));
    await expect(app.send(input, keyed('a', 1))).rejects.toThrow(/straight to perRecord/);
  });

  it('is aborted when the app stops', async () => {
    let signal;
    const app = await piping(
      mapAsync((_, context) => ((signal = context.signal), never())),
      to(output),
    );
    await app.send(input, keyed('a', 1));
    await app.stop();
    expect([signal.aborted, valuesIn(app)]).toEqual([true, []]);
  });
});

describe('perBatch', () => {
  it('looks up the values at hand together, up to its size', async () => {
    const sizes = [];
    const app = await piping(
      perBatch(
        call((values: number[]) => (sizes.push(values.length), values.map((n) => -n))),
        { size: 4 },
      ),
      map((n, { key }) => `${key} ${n}`),
      to(output),
    );
    await app.send(input, spread(1, 2, 3, 4, 5, 6));
    expect(sizes).toEqual([4, 2]);
    expect(valuesIn(app)).toEqual(upTo(6).map((n) => `key-${n + 1} ${-n - 1}`));
  });

  it('finds the record that spoils a batch', async () => {
    const app = await piping(
      perBatch(call((values: number[]) => (values.includes(5) ? Promise.reject(new Error('five')) : values))),
      to(output),
    );
    await expect(app.send(input, spread(...upTo(9)))).rejects.toMatchObject({ offset: 5, step: 'perBatch' });
    expect(valuesIn(app)).toEqual(upTo(5));
  });

  it('refuses results that do not match the values', async () => {
    const app = await piping(perBatch(rx.map((values: number[]) => values.slice(1))), to(output));
    await expect(app.send(input, spread(1, 2))).rejects.toThrow(/one array of 2 results/);
  });
});
