import { simulate } from '@rxactly/testing';
import { describe, expect, it } from 'vitest';
import {
  calendar,
  compose,
  hopping,
  json,
  map,
  session,
  setTimestamp,
  sliding,
  to,
  tumbling,
  windowed,
} from '../../src';
import { crashDuring, dead, input, output, start, through, valuesOf } from '../operators/durable-rig';
import { at, joined, resultsOf, warnings } from './rig';

const KINDS = {
  tumbling: tumbling(10),
  hopping: hopping(10, { every: 5 }),
  sliding: sliding(10),
  session: session(10),
  calendar: calendar('day', { timeZone: 'UTC' }),
};
const DAY = 86_400_000;

function changelogSize(app) {
  app.cluster.compact('app.windows.changelog', { dropTombstones: true });
  return app.cluster.read({ topic: 'app.windows.changelog', partition: 0 }).length;
}

describe.each(Object.keys(KINDS))('%s windows', (kind) => {
  it.each(['updates', 'final'])('leave the store and the changelog when they close, with %s', async (emit) => {
    const app = await start(joined({ emit }, KINDS[kind]));
    await app.send(
      input,
      Array.from({ length: 200 }, (_, index) => at(index, 'A', `key ${index % 50}`)),
    );
    expect(changelogSize(app)).toBeGreaterThan(12);
    await app.send(input, at(9 * DAY, 'Z', 'last'));
    expect(
      new Set(
        app
          .store('windows')
          .range()
          .map(({ key }) => key),
      ),
    ).toEqual(new Set(['last']));
    expect(changelogSize(app)).toBeLessThan(8);
  });

  it('give each final result once when thousands close in one jump, with the next records close behind', async () => {
    const app = await start(joined({ late: to(dead) }, KINDS[kind]));
    const keys = Array.from({ length: 2600 }, (_, index) => `key ${1000 + index}`);
    await app.send(
      input,
      keys.map((key) => at(1, 'A', key)),
    );
    await crashDuring(app, () => app.send(input, [at(9 * DAY, 'Z'), at(2, 'late', keys.at(-1))]));
    expect(app.read(output).map(({ key, value }: any) => `${key} ${value.value}`)).toEqual(
      keys.map((key) => `${key} A`),
    );
    expect(valuesOf(app, dead)).toEqual(['late']);
  });
});

it('clears away thousands of windows that gave updates, past failed records and a crash', async () => {
  const app = await start(joined({ emit: 'updates', reduce: (all, value) => all + value.trim() }), {
    deadLetters: true,
  });
  const records = Array.from({ length: 3000 }, (_, index) => at(1, index % 500 === 7 ? 0 : 'A', `key ${index}`));
  await app.send(input, records.slice(0, 1500));
  await app.crash();
  await app.send(input, records.slice(1500));
  await crashDuring(app, () => app.send(input, [at(20, 'Y'), at(20, 0), at(20, 'Z')]));
  expect(app.store('windows').range()).toMatchObject([{ key: 'k', value: { value: 'YZ' } }]);
  expect(changelogSize(app)).toBeLessThan(8);
});

describe('a late record', () => {
  it('goes down the late pipe as it is, and is counted', async () => {
    const app = await start(joined({ grace: 5, late: to(dead) }));
    await app.send(input, [at(14, 'A'), at(9, 'B'), at(15, 'C'), { ...at(9, 'D'), headers: { trace: 'x' } }]);
    expect(resultsOf(app)).toEqual(['k 0-10 B']);
    expect(app.read(dead).map(({ value, timestamp, headers }) => [value, timestamp, headers.get('trace')])).toEqual([
      ['D', 9, 'x'],
    ]);
    expect(app.status().counters).toContainEqual({ name: 'late_records', step: 'windows', value: 1 });
  });

  it('is counted with one warning a minute, if there is no pipe', async () => {
    const { messages, logger } = warnings();
    const app = await start(joined(), { logger });
    await app.send(input, [at(20, 'A'), at(1, 'B'), at(2, 'C')]);
    expect(app.status().counters).toContainEqual({ name: 'late_records', step: 'windows', value: 2 });
    expect(messages).toEqual([expect.stringMatching(/"windows".*Raise the grace/)]);
  });

  it.each(['hopping', 'sliding'])('that misses only some %s windows is in the rest, and late too', async (kind) => {
    const app = await start(joined({ late: to(dead) }, KINDS[kind]));
    await app.send(input, [at(21, 'A'), at(17, 'B'), at(99, 'Z')]);
    expect(resultsOf(app)[0]).toMatch(/ AB$/);
    expect(valuesOf(app, dead)).toEqual(['B']);
  });
});

it('takes time from the value, and dates a result by its latest record', async () => {
  const app = await start(
    compose(
      setTimestamp((time: number) => time),
      joined({ emit: 'updates' }),
    ),
  );
  await app.send(
    input,
    [7, 3].map((value) => ({ key: 'k', value })),
  );
  expect(app.read(output)).toMatchObject([
    { key: 'k', timestamp: 7, value: { start: 0, end: 10, value: '7' } },
    { key: 'k', timestamp: 7, value: { start: 0, end: 10, value: '73' } },
  ]);
  expect(app.store('windows').get('k', 10)).toMatchObject({ length: 10, value: '73' });
});

it('tells which sessions an update replaces', async () => {
  const app = await start(joined({ emit: 'updates', grace: 50 }, session(10)));
  await app.send(input, [at(0, 'A'), at(20, 'B'), at(10, 'C')]);
  expect(valuesOf(app).at(-1)).toEqual({
    start: 0,
    end: 20,
    value: 'ABC',
    replaces: [
      { start: 0, end: 0 },
      { start: 20, end: 20 },
    ],
  });
});

it('gives each window a seed of its own, which the reducer may change', async () => {
  const app = await start(joined({ seed: [], reduce: (all, value) => (all.push(value), all) }, KINDS.hopping));
  await app.send(input, [at(7, 'A'), at(9, 'B'), at(15, 'C')]);
  expect(resultsOf(app)).toEqual(['k 0-10 A,B', 'k 5-15 A,B']);
});

it('rolls final results up into larger windows', async () => {
  const larger = joined({ name: 'larger', late: to(dead) }, tumbling(30));
  const app = await start(
    compose(
      joined(),
      map(({ value }: any) => `(${value})`),
      larger,
    ),
  );
  await app.send(input, [at(9, 'A'), at(1, 'B', 'l'), at(12, 'C'), at(29, 'D'), at(30, 'E'), at(40, 'F')]);
  expect(resultsOf(app)).toEqual(['k 0-30 (A)(C)(D)', 'l 0-30 (B)']);
});

describe('a deploy', () => {
  it('that raises the grace reopens no window', async () => {
    const app = await start(joined({ late: to(dead) }));
    await app.send(input, [at(1, 'A'), at(10, 'B')]);
    await app.restart(through(joined({ grace: 100, late: to(dead) })));
    await app.send(input, [at(2, 'late'), at(119, 'C'), at(11, 'D'), at(120, 'E')]);
    expect(resultsOf(app)).toEqual(['k 0-10 A', 'k 10-20 BD']);
    expect(valuesOf(app, dead)).toEqual(['late']);
  });

  it.each(Object.keys(KINDS))('from updates to final results closes the open %s windows', async (kind) => {
    const app = await start(joined({ emit: 'updates' }, KINDS[kind]));
    await app.send(input, at(1, 'A'));
    await app.restart(through(joined({}, KINDS[kind])));
    await app.send(input, at(9 * DAY, 'Z'));
    const [update] = resultsOf(app);
    expect(resultsOf(app)).toEqual([update, update]);
  });

  it('that changes the windows under one name is refused', async () => {
    const app = await start(joined());
    await app.send(input, at(11, 'A'));
    await app.restart(through(joined({}, tumbling(20))));
    await expect(app.send(input, at(12, 'B'))).rejects.toThrow(
      'holds windows of tumbling(10). Give tumbling(20) a new',
    );
  });

  it("migrates the open windows' values, in the user's codec", async () => {
    const app = await start(joined({ codec: json() }, KINDS.sliding));
    await app.send(input, at(11, 'A'));
    await app.restart(through(joined({ codec: json(), version: 2, migrate: (old) => `<${old}>` }, KINDS.sliding)));
    await app.send(input, [at(12, 'B'), at(99, 'Z')]);
    expect(resultsOf(app)).toEqual(['k 1-11 <A>', 'k 2-12 <A>B', 'k 12-22 B']);
  });
});

it.each([
  [() => joined({ grace: undefined }), 'needs a grace'],
  [() => joined({ grace: '5 minutes' }), 'The grace of "windows" must be'],
  [() => joined({ emit: 'last' }), "must emit 'updates' or 'final'"],
  [() => joined({ late: dead }), 'late: to(topic)'],
  [() => joined({ reduce: async () => '' }), 'does not await'],
  [() => joined({ merge: undefined }, session(5)), 'needs a merge function'],
  [() => joined({ idle: '5s' }), 'has no option "idle"'],
  [() => joined({ idleTimeout: 0 }), 'at least one millisecond'],
  [() => joined({}, '1m'), 'first needs windows'],
  [() => windowed(tumbling(1), { name: 'w', grace: 0, reduce: () => 1 } as never), 'needs a seed'],
  [() => tumbling(0), 'at least one millisecond'],
  [() => hopping('1m', { every: '2m' }), 'fall in no window'],
  [() => hopping('1d', { every: 1 }), 'over 10000 windows'],
])('refuses what is set up wrongly: %#', (make, message) => expect(make).toThrow(message));

it('emits each final result once, through crashes, pauses and rebalances', { timeout: 120_000 }, async () => {
  const keys = ['a', 'b', 'c', 'd', 'e'];
  await simulate(through(joined({ seed: 0, idleTimeout: '20m' }, tumbling(25))), {
    seeds: 8,
    runFor: '30m',
    input: ({ send }) => Array.from({ length: 100 }, (_, time) => send(input, at(time, 1, keys[time % 5]))),
    check: (app) =>
      expect(resultsOf(app as never).sort()).toEqual(
        keys.flatMap((key) => [0, 25, 50, 75].map((from) => `${key} ${from}-${from + 25} 5`)),
      ),
  });
});

it('stores windows and event time in the documented format', async () => {
  const app = await start(joined({ emit: 'updates', grace: 1 }));
  await app.send(input, [at(6, 'A'), at(7, 'B')]);
  const stored = app.cluster
    .read({ topic: 'app.windows.changelog', partition: 0 })
    .filter(({ key }) => key![1] !== 0xff)
    .map(({ key, value }) => `${key!.toString('hex')} ${value!.toString('hex')}`);
  const hex = (text: string) => Buffer.from(text).toString('hex');
  const [ten, zero] = ['10c024000000000000', '108000000000000000'];
  expect(stored.sort()).toEqual([
    `0100506b00${ten} 1000140642${hex('AB')}`,
    `01${hex('event-queue')}00${ten}${zero} 10110a44${hex('keys')}0b04026b`,
    `01${hex('event-times')}0030${hex('now')}00 1086`,
    `01${hex('shape')}0030${hex('shape')}00 104c${hex('tumbling(10)')}`,
  ]);
});
