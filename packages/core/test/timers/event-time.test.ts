import { describe, expect, it } from 'vitest';
import {
  committed,
  compose,
  filter,
  flatMap,
  keyBy,
  map,
  mapAsync,
  OutageError,
  process,
  setTimestamp,
  store,
  to,
  tumbling,
} from '../../src';
import { crashDuring, dead, input, output, start, through, valuesOf } from '../operators/durable-rig';
import { at, joined, resultsOf, warnings } from '../windows/rig';

const YEAR = 365 * 86_400_000;
const late = to(dead);
const silent = { logger: warnings().logger };

function appendRaw(app, messages, partition = 0) {
  const records = messages.map(({ key, value, timestamp }) => ({
    key: Buffer.from(key),
    value: Buffer.from(JSON.stringify(value)),
    timestamp,
  }));
  app.cluster.append({ topic: input.name, partition }, records);
}

describe('an idle timeout', () => {
  it('is off by default', async () => {
    const app = await start(joined());
    await app.send(input, at(3, 'A'));
    await app.advance('30d');
    expect(resultsOf(app)).toEqual([]);
  });

  it('lets time go on at the pace of the clock, from the last record', async () => {
    const app = await start(joined({ idleTimeout: 1000, grace: 5 }));
    await app.send(input, at(2, 'A'));
    await app.advance(999);
    await app.send(input, at(3, 'B'));
    await app.advance(1000 + 11);
    expect(resultsOf(app)).toEqual([]);
    await app.advance(1);
    expect(resultsOf(app)).toEqual(['k 0-10 AB']);
  });

  it('closes a window once, and no crash reopens it', async () => {
    const app = await start(joined({ idleTimeout: '1s', late }));
    await app.send(input, at(3, 'A'));
    await app.advance(600);
    await app.crash();
    await crashDuring(app, () => app.advance(407));
    expect(resultsOf(app)).toEqual(['k 0-10 A']);
    await app.crash();
    await app.send(input, [at(4, 'late'), at(12, 'B')]);
    await app.advance('1m');
    expect(resultsOf(app)).toEqual(['k 0-10 A', 'k 10-20 B']);
    expect(valuesOf(app, dead)).toEqual(['late']);
  });

  it.each([false, true])('waits for the backlog after downtime, behind a repartition: %s', async (isRekeyed) => {
    const rekey = isRekeyed ? keyBy((_, { key }) => key as string, { name: 'rekeyed' }) : map((value) => value);
    const app = await start(compose(filter(Boolean), rekey, joined({ idleTimeout: '1s' })));
    await app.send(input, at(3, 'A'));
    appendRaw(app, [...Array(10_000).fill(at(4, '')), at(5, 'B')]);
    app.cluster.setFaults({ request: ({ kind }) => (kind === 'Fetch' ? { reply: 3000 } : undefined) });
    await app.crash({ downFor: '1h' });
    await app.advance('5m');
    expect(resultsOf(app)).toEqual(['k 0-10 AB']);
  });

  it('works on a topic that was quiet before a deploy added it', async () => {
    const app = await start(joined());
    await app.send(input, at(3, 'A'));
    await app.restart(through(joined({ idleTimeout: '1s' })));
    await app.advance(1007);
    expect(resultsOf(app)).toEqual(['k 0-10 A']);
  });

  it.each(['synchronous', 'async'])(
    'fires the timers of a %s process, each of which may cancel the next',
    async (mode) => {
      const onRecord = (_, { timers }) => ['x', 'y', 'z'].forEach((id) => timers.after(id, 50));
      const ring = ({ id }, { timers }) => (timers.cancel('y'), [id]);
      const onTimer = mode === 'async' ? async (timer, context) => ring(await timer, context) : ring;
      const app = await start(
        process({ store: store({ name: 'own' }), time: 'event', idleTimeout: 100, onRecord, onTimer }),
      );
      await app.send(input, at(0, 'A'));
      await app.advance(149);
      expect(valuesOf(app)).toEqual([]);
      await app.advance(1);
      expect(valuesOf(app)).toEqual(['x', 'z']);
    },
  );
});

describe('a record dated years ahead', () => {
  const cases = [
    ['of the clock', 80 * YEAR, 'maxAhead'],
    ['in a replay of old records', 3 * YEAR, 'maxJump'],
  ] as const;

  it.each(cases)('%s closes no window, even if it is sent twice', async (_, ahead, option) => {
    const { messages, logger } = warnings();
    const app = await start(joined({ late }), { logger });
    await app.send(input, [at(1, 'A'), at(2, 'B'), at(ahead, 'X')]);
    await app.crash();
    await app.send(input, [at(ahead, 'X'), at(3, 'C'), at(ahead + 1, 'Y'), at(12, 'D'), at(20, 'E')]);
    expect(resultsOf(app)).toEqual(['k 0-10 ABC', 'k 10-20 D']);
    expect(valuesOf(app, dead)).toEqual([]);
    expect(messages[0]).toContain(option);
  });

  it.each(cases)('%s does no harm as the very first record', async (_, ahead) => {
    const app = await start(joined(), silent);
    await app.send(input, at(ahead, 'X'));
    await app.crash();
    await app.send(input, [at(1, 'A'), at(2, 'B'), at(10, 'C')]);
    expect(resultsOf(app)).toEqual(['k 0-10 AB']);
  });

  it('of the clock is not confirmed by more of its kind', async () => {
    const app = await start(joined(), silent);
    await app.send(input, [at(1, 'A'), ...[1, 2, 3].map((ms) => at(80 * YEAR + ms, 'X')), at(2, 'B'), at(10, 'C')]);
    expect(resultsOf(app)).toEqual(['k 0-10 AB']);
  });

  it('is kept in its own window, in a result that a broker takes', async () => {
    const dated = compose(
      setTimestamp((time: number) => time),
      joined({ emit: 'updates' }),
    );
    const app = await start(dated, silent);
    await app.send(input, at(1, 80 * YEAR));
    expect(app.read(output)).toMatchObject([{ timestamp: app.now(), value: { start: 80 * YEAR } }]);
  });

  it('is a real jump if the next one agrees, across a crash', async () => {
    const app = await start(joined(), silent);
    await app.send(input, [at(1, 'A'), at(2, 'B'), at(3 * YEAR, 'C')]);
    await app.crash();
    await app.send(input, at(3 * YEAR + 10, 'D'));
    expect(resultsOf(app)).toEqual(['k 0-10 AB', `k ${3 * YEAR}-${3 * YEAR + 10} C`]);
  });

  it('is a real jump if nothing follows for the idle timeout', async () => {
    const app = await start(joined({ idleTimeout: '1s' }), silent);
    await app.send(input, [at(1, 'A'), at(2, 'B'), at(3 * YEAR, 'C')]);
    await app.advance(1010);
    expect(resultsOf(app)).toHaveLength(2);
  });

  it('fires no timer of a process', async () => {
    const onRecord = (_, { timers }) => timers.after('x', 50);
    const app = await start(
      process({ store: store({ name: 'own' }), time: 'event', onRecord, onTimer: () => [1] }),
      silent,
    );
    await app.send(input, [at(0, 'A'), at(80 * YEAR, 'X', 'other')]);
    expect(valuesOf(app)).toEqual([]);
  });

  it('moves time if the limits are lifted', async () => {
    const app = await start(joined({ maxAhead: Infinity, maxJump: Infinity }));
    await app.send(input, [at(1, 'A'), at(80 * YEAR, 'X')]);
    expect(resultsOf(app)).toEqual(['k 0-10 A']);
  });
});

it('follows a producer whose clock is always two hours ahead', async () => {
  const app = await start(joined({}, tumbling('1m')), silent);
  for (let step = 0; step < 6; step++) {
    await app.send(input, at(app.now() + 7_200_000, step));
    await app.advance('30m');
  }
  expect(valuesOf(app).map(({ value }: any) => value)).toEqual(['0', '1']);
});

it('takes back the time of a record that fails', async () => {
  const reduce = (all, value) => all + value.trim();
  const app = await start(joined({ reduce }), { deadLetters: true });
  await app.send(input, [at(1, 'A'), at(50, 7), at(2, 'B'), at(10, 'C')]);
  expect(resultsOf(app)).toEqual(['k 0-10 AB']);
  expect(valuesOf(app, dead)).toEqual([7]);
});

it('makes no record late because one partition is far ahead of another before a repartition', async () => {
  const rekeyed = compose(
    keyBy(() => 'all', { name: 'rekeyed' }),
    joined({ seed: 0, late }, tumbling(1000)),
  );
  const app = await start(rekeyed, { partitions: 3 });
  await app.stop();
  for (const partition of [0, 1, 2])
    appendRaw(
      app,
      Array.from({ length: 5001 }, (_, time) => at(time, 1)),
      partition,
    );
  await app.restart();
  await app.advance('5s');
  expect(resultsOf(app)).toEqual([0, 1, 2, 3, 4].map((n) => `all ${n * 1000}-${n * 1000 + 1000} 3000`));
  await app.send(input, at(7, 'late'));
  expect(valuesOf(app, dead)).toEqual(['late']);
});

describe("a step that fails on a timer's output", () => {
  const refuse = (value: any) => {
    if (value.value === 'bad' || value === 'bad') throw new Error('refused');
    return value;
  };
  const alarm = (isAsync: boolean) =>
    process({
      store: store({ name: 'own' }),
      time: 'event',
      concurrency: isAsync ? 1 : undefined,
      onRecord: (id: string, { timers }) => timers.after(id, 5),
      onTimer: ({ id }) => [id],
    });
  const sources = { window: joined(), process: alarm(false), 'async process': alarm(true) };
  const followers = {
    'at once': map(refuse),
    'in a call': mapAsync(async (value) => refuse(value)),
    'after a call': compose(
      mapAsync(async (value) => value),
      map(refuse),
    ),
  };
  const records = [at(1, 'bad'), at(10, 'B', 'other'), at(20, 'C', 'other')];

  describe.each(Object.keys(sources))('of a %s', (source) => {
    it.each(Object.keys(followers))('%s stops the app, and blames no sound record', async (follower) => {
      const app = await start(compose(sources[source], followers[follower]), { deadLetters: true });
      await expect(app.send(input, records)).rejects.toThrow(/failed on a timer.*refused.*committed/);
      expect(app.read(dead)).toEqual([]);
      await app.restart(through(sources[source]));
      expect(valuesOf(app).map((result: any) => result.value ?? result)).toEqual(['bad', 'B']);
    });
  });

  it('sets that output aside, behind committed', async () => {
    const app = await start(compose(joined(), committed({ name: 'closed' }), map(refuse)), { deadLetters: true });
    await app.send(input, records);
    expect(resultsOf(app)).toEqual(['other 10-20 B']);
    expect(app.cluster.read({ topic: dead.name, partition: 0 }).map(({ key }) => String(key))).toEqual(['k']);
  });

  it('waits out an outage, and gives each call the key that it had', async () => {
    const keys: string[] = [];
    const call = mapAsync(
      async (value, { idempotencyKey }) => {
        if (keys.push(idempotencyKey) === 1) throw new OutageError('down');
        return value;
      },
      { concurrency: 1 },
    );
    const twice = flatMap((result) => [result, result]);
    const app = await start(compose(joined({ idleTimeout: 50 }), twice, call), silent);
    await app.send(input, [at(1, 'A'), at(1, 'B', 'other')]);
    await app.advance(60);
    await app.send(input, at(10, 'C'));
    await app.advance(100);
    expect(resultsOf(app).slice(0, 4)).toEqual(['k 0-10 A', 'k 0-10 A', 'other 0-10 B', 'other 0-10 B']);
    expect(keys.filter((key) => key === keys[0])).toHaveLength(2);
    expect(new Set(keys).size).toBe(resultsOf(app).length);
  });
});
