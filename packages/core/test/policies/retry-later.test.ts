import { describe, expect, it } from 'vitest';
import { compose, deadLetter, keyBy, map, mapAsync, onError, OutageError, perBatch, call } from '../../src';
import { PermanentError, retryLater, scan, to, topic, topology } from '../../src';
import { dead, fail, input, keyed, listsOf, numbered, output, rawDead, rawInput, shapes, start } from './rig';
import { through, values } from './rig';

const retries = (options = {}) =>
  retryLater({ name: 'retries', delays: ['10s', '1m'], then: deadLetter('dead'), ...options });

/** A value says on which attempt it passes. */
const passOnAttempt = (value, { attempt }) => (attempt < value ? fail() : value);
const steps = { map: map(passOnAttempt), mapAsync: mapAsync(passOnAttempt) };
const changelogs = (app) =>
  app.cluster.describeTopics().flatMap(({ name }) => (name.endsWith('.changelog') ? name.split('.')[1] : []));

describe.each(Object.entries(steps))('retryLater around %s', (_, step) => {
  it("holds a key's later records behind a failed one, through crashes, while other keys go on", async () => {
    const app = await start(through(step, retries()));
    await app.send(input, [...keyed('a', 3, 0), ...keyed('b', 1)]);
    await app.crash();
    await app.send(input, [...keyed('a', 2), ...keyed('b', -1)]);
    await app.advance('69s');
    await app.crash();
    expect(values(app)).toEqual([1, -1]);
    await app.advance('1s');
    expect(values(app)).toEqual([1, -1, 3, 0]);
    await app.advance('10s');
    await app.crash();
    await app.send(input, keyed('a', -2));
    await app.advance('1h');
    expect([values(app), values(app, dead)]).toEqual([[1, -1, 3, 0, 2, -2], []]);
  });

  it('gives a record up after its last retry, and lets the next of its key go', async () => {
    const app = await start(through(step, retries()));
    await app.send(input, keyed('a', 4, 1));
    await app.advance('70s');
    await app.crash();
    await app.advance('1h');
    expect([values(app), values(app, dead)]).toEqual([[1], [4]]);
    expect(app.read(dead)[0].headers.get('rxactly.attempts')).toBe('3');
  });

  it('stops the app after the last retry if nothing follows, and keeps the record for the next start', async () => {
    const app = await start(through(step, retries({ then: undefined })));
    await app.send(input, keyed('a', 4, 1));
    await expect(app.advance('70s')).rejects.toThrow(/offset 0 of topic "input"/);
    await app.restart(
      through(
        map((value) => value),
        retries(),
      ),
    );
    expect(values(app)).toEqual([4, 1]);
  });

  it('lets records with no key wait for no other', async () => {
    const app = await start(through(step, retries()));
    await app.send(input, keyed(null, 3, 2, 1));
    await app.advance('70s');
    expect(values(app)).toEqual([1, 2, 3]);
  });

  it('reads no more once maxWaiting records wait, and goes on retrying', async () => {
    const app = await start(through(step, retries({ maxWaiting: 5 })));
    await app.send(input, [...numbered(12, () => 2), ...keyed('z', 1)]);
    await app.crash();
    expect(app.status().tasks[0].inputs[0].position).toBe(5);
    await app.advance('10s');
    expect([values(app).length, app.status().tasks[0].inputs[0].position]).toEqual([5, 10]);
    await app.advance('20s');
    expect(values(app)).toHaveLength(13);
  });
});

describe('retryLater', () => {
  it('shows each attempt the same record and idempotency key', async () => {
    const seen = [];
    const step = mapAsync((value, { record, attempt, idempotencyKey }) => {
      seen.push({ attempt, same: { idempotencyKey, ...record.toJSON() } });
      return passOnAttempt(value, record);
    });
    const app = await start(through(step, retries()));
    await app.send(input, [...keyed('b', 1), { key: 'a', value: 3, timestamp: 7, headers: { trace: 'x' } }]);
    await app.advance('10s');
    await app.crash({ downFor: '1h' });
    const [, ...tries] = seen;
    expect(tries).toEqual([1, 2, 3].map((attempt) => ({ attempt, same: tries[0].same })));
    expect(tries[0].same).toMatchObject({ offset: 1, timestamp: 7 });
    expect(app.read(output)[1].headers.get('trace')).toBe('x');
  });

  it.each([
    ['in the call', (check, calls) => mapAsync((value, { record }) => (calls.push(value), check(value, record)))],
    [
      'before it',
      (check, calls) =>
        compose(
          map(check),
          mapAsync((value) => calls.push(value)),
        ),
    ],
    [
      'in an earlier call',
      (check, calls) =>
        compose(
          mapAsync(check),
          mapAsync((value) => calls.push(value)),
        ),
    ],
  ])("makes no call for a key's later records once one has failed %s", async (_, stepOf) => {
    const calls = [];
    const app = await start(through(stepOf(passOnAttempt, calls), retries()));
    await app.send(input, [...keyed('b', 1), ...keyed('a', 2, 0, -1)]);
    expect(calls.filter((value) => value <= 0)).toEqual([]);
    await app.advance('10s');
    expect(calls.slice(-3)).toEqual([2, 0, -1]);
  });

  it('keeps the order of a key in perBatch', async () => {
    const step = perBatch(call((all, { records }) => records.map(({ record }) => passOnAttempt(record.value, record))));
    const app = await start(through(step, retries()));
    await app.send(input, [...keyed('a', 0, 2, -1), ...keyed('b', 1)]);
    await app.advance('10s');
    expect(values(app)).toEqual([0, 1, 2, -1]);
  });

  it.each(Object.keys(shapes))('counts each record once and in order when it fails %s', async (shape) => {
    const attemptsOf = (id) => (id % 7 === 3 ? 2 + (id % 3) : 1);
    const check = (id, { attempt }) => attempt < attemptsOf(id) && fail();
    const app = await start(
      through(
        shapes[shape](check, async () => {}),
        retries(),
      ),
    );
    const ids = Array.from({ length: 120 }, (_, id) => id);
    for (let from = 0; from < ids.length; from += 30) {
      await app.send(
        input,
        ids.slice(from, from + 30).map((id) => ({ key: `k${id % 4}`, value: id })),
      );
      await app.advance('35s');
    }
    await app.advance('1h');
    expect(values(app, dead).sort((a, b) => a - b)).toEqual(ids.filter((id) => attemptsOf(id) > 3));
    for (let key = 0; key < 4; key++) {
      const good = ids.filter((id) => id % 4 === key && attemptsOf(id) <= 3);
      expect(values(app).filter(([id]) => id % 4 === key)).toEqual(listsOf(good));
    }
  });

  it('does not retry a PermanentError, or bytes that cannot be read', async () => {
    const refuse = () => Promise.reject(new PermanentError('Declined.'));
    const app = await start(through(mapAsync(refuse), retries()));
    await app.send(input, keyed('a', 1));
    await app.send(rawInput, { value: Buffer.from('{') });
    expect(values(app, rawDead).map(String)).toEqual(['1', '{']);
  });

  it('uses up no attempt on an outage', async () => {
    let isDown = false;
    const step = mapAsync((value, context) =>
      isDown ? Promise.reject(new OutageError('Down.')) : [passOnAttempt(value, context), context.attempt],
    );
    const app = await start(through(step, retries()));
    await app.send(input, keyed('a', 2, 1));
    isDown = true;
    await app.advance('1h');
    isDown = false;
    await app.advance('10s');
    expect(values(app)).toEqual([
      [2, 2],
      [1, 1],
    ]);
  });

  it('keeps a record and a key that are too large for one entry of a store', async () => {
    const app = await start(
      through(
        map((value, { attempt }) => (attempt < 2 ? fail() : value.length)),
        retries(),
      ),
    );
    await app.send(input, keyed('k'.repeat(40_000), 'x'.repeat(1_008_400), 'x'));
    await app.crash();
    await app.advance('20s');
    expect(values(app)).toEqual([1_008_400, 1]);
  });

  it('leaves nothing of a record in its store', async () => {
    const app = await start(through(steps.map, retries()));
    await app.send(
      input,
      numbered(50, (index) => index % 5),
    );
    await app.advance('1h');
    app.cluster.compact('app.retries.changelog', { dropTombstones: true });
    // The count, and the input position that every store notes.
    expect(app.cluster.read({ topic: 'app.retries.changelog', partition: 0 })).toHaveLength(2);
  });

  it('stops the app if nearly every record uses up its retries', async () => {
    const app = await start(through(steps.mapAsync, retries()));
    await app.send(
      input,
      numbered(500, () => 9),
    );
    await expect(app.advance('1h')).rejects.toThrow(/Nearly every record fails/);
    expect(app.read(dead)).toHaveLength(100);
  });

  it('applies to one step, while another has a policy of its own', async () => {
    const step = compose(
      onError(retries(), steps.mapAsync),
      map((value) => (value === 2 ? fail() : value)),
    );
    const app = await start(through(step, deadLetter('dead')));
    await app.send(input, keyed('a', 2, 3, 1));
    await app.advance('80s');
    expect([values(app), values(app, dead)]).toEqual([[3, 1], [2]]);
  });

  it('has a store on each side of a repartition, and for each separate pipeline', async () => {
    const other = topic('other.topic', { key: input.key, value: input.value });
    const last = scan((_, value, record) => passOnAttempt(value, record), 0, { name: 'last' });
    const build = ({ from }) => {
      from(input).pipe(
        keyBy(() => 'all', { name: 'all' }),
        last,
        to(output),
      );
      from(other).pipe(to(output));
    };
    const app = await start(topology('app', build, { onError: retries() }));
    await app.send(input, [...keyed('a', 2), ...keyed('b', 1)]);
    expect(values(app)).toEqual([]);
    await app.advance('10s');
    expect(values(app)).toEqual([2, 1]);
    expect(changelogs(app).sort()).toEqual(['last', 'retries', 'retries-all', 'retries-other_topic']);
  });

  it('cannot be taken away while records may wait', async () => {
    const app = await start(through(steps.map, retries()));
    await app.send(input, keyed('a', 2));
    await expect(app.restart(through(steps.map))).rejects.toThrow(/holds data of "retries"/);
  });

  it.each([
    [/at least one delay/, () => retries({ delays: [] })],
    [/A delay of retryLater "retries"/, () => retries({ delays: ['soon'] })],
    [/store's name/, () => retries({ name: undefined })],
    [/needs an error policy/, () => retries({ then: 'dead' })],
    [/cannot retry too/, () => retries({ then: retries() })],
    [/maxWaiting/, () => retries({ maxWaiting: 0 })],
    [/the same name/, () => through(onError(retries({ name: 'own' }), steps.map), retries())],
    [
      /named "retries"/,
      () =>
        through(
          scan((_, value) => value, 0, { name: 'retries' }),
          retries(),
        ),
    ],
  ])('refuses a mistake: %s', (message, make) => expect(make).toThrow(message));
});
