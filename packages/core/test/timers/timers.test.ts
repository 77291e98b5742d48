import { map as rxMap } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { compose, defineOperator, keyBy, process, type ProcessContext, store, timers } from '../../src';
import { addBacklog, crashDuring, dead, input, keyed, output, start, valuesOf } from '../operators/durable-rig';

type Context = ProcessContext<string, unknown, string>;
/** An id with the milliseconds until it is due, or alone to cancel it. */
type Command = [id: string, after?: number];

const notes = store<string>({ name: 'notes' });
const obey = ([id, after]: Command, { timers }: Context) =>
  after === undefined ? timers.cancel(id) : timers.after(id, after);

describe.each(['synchronous', 'async'])('with %s handlers', (mode) => {
  const alarms = (time: 'wall' | 'event', ring = (_id: unknown, _context: Context) => {}) => {
    const onTimer = ({ id }: { id: unknown }, context: Context) => (ring(id, context), [id]);
    return mode === 'async'
      ? process({
          store: notes,
          time,
          onRecord: async (command: Command, context: Context) => obey(await command, context),
          onTimer: async (timer, context) => onTimer(await timer, context),
        })
      : process({ store: notes, time, onRecord: obey, onTimer });
  };

  describe('a wall timer', () => {
    it('fires once, when it is due, as a record of its key', async () => {
      const app = await start(alarms('wall'), { now: 0 });
      await app.send(input, keyed('a', ['x', 1000]));
      await app.crash();
      await app.advance(999);
      expect(valuesOf(app)).toEqual([]);
      await crashDuring(app, () => app.advance(1));
      await app.crash();
      await app.advance('1d');
      expect(app.read(output)).toMatchObject([{ key: 'a', value: 'x', timestamp: 1000 }]);
    });

    it('can be replaced and cancelled across crashes, within its key', async () => {
      const app = await start(alarms('wall'), { now: 0 });
      await app.send(input, [...keyed('a', ['later', 10], ['sooner', 900], ['x', 50]), ...keyed('b', ['x', 60])]);
      await app.crash();
      await crashDuring(app, () => app.send(input, keyed('a', ['later', 500], ['sooner', 20], ['x'])));
      await app.advance('1m');
      const fired = app.read(output).map(({ key, value, timestamp }) => `${key} ${value} ${timestamp}`);
      expect(fired).toEqual(['a sooner 20', 'b x 60', 'a later 500']);
    });

    it('does not fire if a timer of the same moment cancels it', async () => {
      const app = await start(alarms('wall', (_, { timers }) => timers.cancel('second')));
      await app.send(input, keyed('a', ['first', 10], ['second', 10]));
      await app.advance('1s');
      expect(valuesOf(app)).toEqual(['first']);
    });

    it.each([false, true])('waits for the backlog after downtime, behind a repartition: %s', async (isRekeyed) => {
      const rekey = keyBy((_: Command, { key }) => `new ${key}`, { name: 'rekeyed' });
      const app = await start(isRekeyed ? compose(rekey, alarms('wall')) : alarms('wall'));
      await app.send(input, [...keyed('paid', ['cancelled', 60_000]), ...keyed('unpaid', ['timeout', 60_000])]);
      addBacklog(app, [...keyed('other', ...Array(10_000).fill(['none'])), ...keyed('paid', ['cancelled'])]);
      app.cluster.setFaults({ request: ({ kind }) => (kind === 'Fetch' ? { reply: 300 } : undefined) });
      await app.crash({ downFor: '1h' });
      await app.advance('1m');
      expect(valuesOf(app)).toEqual(['timeout']);
    });
  });

  describe('an event timer', () => {
    const at = (timestamp: number, key: string, value: Command) => ({ key, value, timestamp });

    it("goes by any key's records and not by the clock, and fires before the record that makes it due", async () => {
      const app = await start(alarms('event'));
      await app.send(input, [at(100, 'a', ['x', 50]), at(100, 'a', ['y', 51]), at(149, 'b', ['none'])]);
      await app.advance('1h');
      expect(valuesOf(app)).toEqual([]);
      await crashDuring(app, () => app.send(input, [at(150, 'b', ['none']), at(151, 'a', ['y'])]));
      expect(app.read(output)).toMatchObject([
        { key: 'a', value: 'x', timestamp: 150 },
        { key: 'a', value: 'y', timestamp: 151 },
      ]);
    });

    it('does not fire if the record before it in the same batch cancels or replaces it', async () => {
      const app = await start(alarms('event'));
      await app.send(input, [at(0, 'a', ['x', 10]), at(0, 'a', ['y', 10])]);
      await app.send(input, [at(1, 'a', ['x']), at(1, 'a', ['y', 99]), at(50, 'b', ['none'])]);
      expect(valuesOf(app)).toEqual([]);
    });

    it('fires at once if it is set in the past, also after a crash', async () => {
      const app = await start(alarms('event'));
      await app.send(input, at(1000, 'b', ['none']));
      await app.crash();
      await app.send(input, at(5, 'a', ['late', 10]));
      expect(valuesOf(app)).toEqual(['late']);
    });

    it('stops the app if it fails, in place of sending sound records to the dead letters', async () => {
      const app = await start(
        alarms('event', (id, { timers }) => timers.after(id as string, 0)),
        { deadLetters: true },
      );
      await expect(app.send(input, [at(0, 'a', ['x', 1]), at(1, 'b', ['none'])])).rejects.toThrow('fire for ever');
      expect(app.read(dead)).toEqual([]);
    });
  });
});

it.each(['wall', 'event'] as const)('gives a firing in %s time a key of its own, also on a replay', async (time) => {
  const keys: string[] = [];
  const onTimer = async (_: unknown, { idempotencyKey }: Context) => void keys.push(idempotencyKey);
  const onRecord = (_: unknown, { timers }: Context) => timers.set('x', 5);
  const app = await start(process({ store: notes, time, onRecord, onTimer }));
  await app.send(input, keyed('a', 1));
  await crashDuring(app, () => app.send(input, keyed('a', 2)));
  expect(keys).toEqual([keys[0], keys[1], keys[1]]);
  expect(keys[1]).not.toBe(keys[0]);
});

it('refuses timers that nothing would handle', async () => {
  const app = await start(process({ store: notes, onRecord: obey }));
  await expect(app.send(input, keyed('a', ['x', 1]))).rejects.toThrow('needs an onTimer');
});

it("fires the event timers of a user's own operator", async () => {
  const fired: unknown[] = [];
  const definition = timers({ name: 'own', time: 'event' });
  const operator = defineOperator<string, number>({
    kind: 'own',
    keyed: true,
    timers: [definition],
    create(context) {
      const own = context.timers(definition, ({ key, value }) => fired.push({ key, ...value }));
      return rxMap((record) => (own.set(record, 'x', record.value), record));
    },
  });
  const app = await start(operator);
  await app.send(input, { key: 'a', value: 10, timestamp: 0 });
  await app.crash();
  await app.send(input, { key: 'b', value: 99, timestamp: 10 });
  expect(fired).toEqual([{ key: 'a', id: 'x', at: 10 }]);
});
