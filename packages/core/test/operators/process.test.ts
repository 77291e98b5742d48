import fc from 'fast-check';
import { firstValueFrom, timer } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { compose, flatMap, type KeyState, OutageError, process, type ProcessContext, store } from '../../src';
import { crashDuring, dead, input, keyed, output, start, through, valuesOf } from './durable-rig';

type Context<S> = ProcessContext<string, unknown, S>;

const sleep = (ms: number) => firstValueFrom(timer(ms));
const sums = store<number>({ name: 'sums' });

describe.each(['synchronous', 'async'])('with %s handlers', (mode) => {
  const inMode = <V, S, R>(handler: (value: V, context: Context<S>) => R) =>
    mode === 'async' ? async (value: V, context: Context<S>) => handler(await value, context) : handler;
  const add = inMode((value: number, { state }: Context<number>) => {
    state.set((state.get() ?? 0) + value);
    if (value < 0) throw new Error('negative');
    return [state.get()];
  });

  it('counts each record once through a crash', async () => {
    const app = await start(process({ store: sums, onRecord: add }));
    await crashDuring(app, () => app.send(input, [...keyed('a', 1, 2), ...keyed('b', 5)]));
    await app.send(input, keyed('a', 4));
    expect(valuesOf(app)).toEqual([1, 3, 5, 7]);
    expect(app.store('sums').get('a')).toBe(7);
  });

  it('undoes the writes of a record that fails', async () => {
    const app = await start(process({ store: sums, onRecord: add }), { deadLetters: true });
    await app.send(input, [...keyed('a', 1, -10, 2), ...keyed('b', -20, 5)]);
    expect(valuesOf(app)).toEqual([1, 3, 5]);
    expect(valuesOf(app, dead)).toEqual([-10, -20]);
  });

  it('keeps sub-keys in order, and within their key', async () => {
    const onRecord = inMode((line: number | string, { state }: Context<number>) => {
      const lines = state.at('line');
      if (line === 'list') return [lines.range(), lines.range({ from: 2, to: 30, reverse: true, limit: 1 })];
      if (line === 'drop') lines.at(10).delete();
      else lines.at(line).set(1);
    });
    const app = await start(process({ store: sums, onRecord }));
    await app.send(input, [...keyed('a', 30, 2, 10, 9), ...keyed('ab', 5), ...keyed('a', 'drop', 'list')]);
    const entries = (...lines: number[]) => lines.map((line) => ({ subkey: [line], value: 1 }));
    expect(valuesOf(app)).toEqual([entries(2, 9, 30), entries(9)]);
    expect(app.store('sums').get('ab', 'line', 5)).toBe(1);
  });

  it('lets state expire', async () => {
    const app = await start(process({ store: store<number>({ name: 'sums', expireAfter: '1h' }), onRecord: add }));
    for (const wait of ['59m', '1h', 0] as const) {
      await app.send(input, keyed('a', 1));
      await app.advance(wait);
    }
    expect(valuesOf(app)).toEqual([1, 2, 1]);
  });

  it('refuses state that was kept beyond its handler', async () => {
    let kept: KeyState<number> | undefined;
    const onRecord = inMode((_, { state }: Context<number>) => (kept ??= state).set(1));
    const app = await start(process({ store: sums, onRecord }));
    await expect(app.send(input, keyed('a', 1, 2))).rejects.toThrow('after it had ended');
  });

  it('refuses a result that is not an array', async () => {
    const app = await start(process({ store: sums, onRecord: inMode(() => 'text') as never }), { deadLetters: true });
    await expect(app.send(input, keyed('a', 1))).rejects.toThrow('must return an array');
  });
});

it('refuses a promise from a handler that is not marked async', async () => {
  const app = await start(process({ store: sums, onRecord: () => Promise.resolve([1]) }));
  await expect(app.send(input, keyed('a', 1))).rejects.toThrow('Mark the handler async');
});

it('works on keys side by side, on one key in turn, and emits in input order', async () => {
  const finished: number[] = [];
  const onRecord = async (ms: number) => {
    await sleep(ms);
    finished.push(ms);
    return [ms];
  };
  const app = await start(process({ store: sums, onRecord }));
  await app.send(input, [...keyed('a', 30, 1), ...keyed('b', 20)]);
  await app.advance(31);
  expect(finished).toEqual([20, 30, 1]);
  expect(valuesOf(app)).toEqual([30, 1, 20]);
});

it('shows no later record the half-made writes of a failed one, and does not stall behind it', async () => {
  const seen: unknown[] = [];
  const onRecord = async (value: number, { state }: Context<number>) => {
    seen.push(state.get());
    state.set(value);
    await sleep(1);
    if (value < 0) throw new Error('negative');
    return [value];
  };
  const app = await start(process({ store: sums, onRecord, concurrency: 1 }), { deadLetters: true });
  await app.send(input, [...keyed('a', 1), ...keyed('b', 2), ...keyed('a', -1, 3)]);
  await app.advance('1s');
  expect(valuesOf(app)).toEqual([1, 2, 3]);
  expect(seen).not.toContain(-1);
});

it('aborts a handler that it gives up, refuses its late write, and repeats its idempotency key', async () => {
  const contexts: Context<number>[] = [];
  let isDown = true;
  const onRecord = async (value: string, context: Context<number>) => {
    if (value === 'slow') contexts.push(context);
    await sleep(value === 'slow' ? 1000 : 1);
    if (isDown) throw new OutageError('down');
    context.state.set((context.state.get() ?? 0) + 1);
  };
  const app = await start(process({ store: sums, onRecord }), { logger: { warn() {}, error() {} } });
  await app.send(input, [...keyed('a', 'quick'), ...keyed('b', 'slow')]);
  await app.advance(2);
  isDown = false;
  expect(contexts[0].signal.aborted).toBe(true);
  expect(() => contexts[0].state.set(99)).toThrow('given up');
  await app.advance('5s');
  expect(contexts.map(({ idempotencyKey }) => idempotencyKey)).toEqual(Array(2).fill(contexts[0].idempotencyKey));
  expect(app.store('sums').get('b')).toBe(1);
});

it('keeps state and timers when a deploy makes the handlers async', async () => {
  const onRecord = (value: number, { timers }: Context<number>) => timers.after(value, value);
  const app = await start(process({ store: sums, time: 'event', onRecord, onTimer: ({ id }) => [id] }));
  await app.send(input, { key: 'a', value: 5, timestamp: 0 });
  await app.restart(through(process({ store: sums, time: 'event', onRecord, onTimer: async ({ id }) => [id] })));
  await app.send(input, { key: 'a', value: 9, timestamp: 5 });
  expect(valuesOf(app)).toEqual([5]);
});

describe.each(['wall', 'event'] as const)('in %s time', (time) => {
  type Command = { id: number; after: number | null; sleep: number };
  const command = fc.record({ id: fc.nat(2), after: fc.option(fc.nat(40), { freq: 4 }), sleep: fc.nat(3) });
  const message = fc.record({ key: fc.constantFrom('a', 'b', 'c'), value: fc.array(command, { maxLength: 3 }) });

  // Timers cancel and move each other, and everything is stamped with a count, so any slip in the order shows.
  const tick = ({ state }: Context<number>) => (state.set((state.get() ?? 0) + 1), state.get()!);
  const onRecord = ({ id, after }: Command, context: Context<number>) => {
    const { timers, record } = context;
    if (after === null) timers.cancel(id);
    else timers.set(id, record.timestamp + after * (time === 'wall' ? 1 : 1000));
    return [`record ${tick(context)}`];
  };
  const onTimer = ({ id, at }: { id: string | number; at: number }, context: Context<number>) => {
    if (id === 0) context.timers.cancel(1);
    if (id === 1) context.timers.set(2, at + 1);
    return [`timer ${id} at ${at}: ${tick(context)}`];
  };

  it('gives async handlers the results of synchronous ones', async () => {
    const run = async (isAsync: boolean, batches: { key: string; value: Command[] }[][]) => {
      const step = isAsync
        ? process({
            store: sums,
            time,
            onRecord: async (value: Command, context: Context<number>) => (
              await sleep(value.sleep),
              onRecord(value, context)
            ),
            onTimer: async (value, context) => (await sleep(2), onTimer(value, context)),
          })
        : process({ store: sums, time, onRecord, onTimer });
      const app = await start(
        compose(
          flatMap((commands: Command[]) => commands),
          step,
        ),
      );
      for (const batch of batches) {
        // Wall timers all fall due together, after the batch.
        await app.send(
          input,
          batch.map((one) => ({ ...one, timestamp: app.now() + 1000 })),
        );
        await app.advance(900);
        await app.crash({ downFor: 4100 });
        await app.advance('5s');
      }
      await app.stop();
      return app
        .read(output)
        .map(({ key, value }) => ({ key, value }))
        .sort((a, b) => a.key!.localeCompare(b.key!));
    };
    const batches = fc.array(fc.array(message, { minLength: 2, maxLength: 6 }), { minLength: 2, maxLength: 5 });
    const property = fc.asyncProperty(batches, async (all) => {
      expect(await run(true, all)).toEqual(await run(false, all));
    });
    await fc.assert(property, { seed: 4, numRuns: 20 });
  });
});

it('refuses a wrong set-up when it is built', () => {
  const onRecord = async () => {};
  expect(() => process({ name: 'x', onRecord } as never)).toThrow('no option "name"');
  expect(() => process({ onRecord } as never)).toThrow('needs a store');
  expect(() => process({ store: sums, onRecord, onTimer() {}, time: 'event', concurrency: 2 })).toThrow('must be 1');
});
