import { describe, expect, it } from 'vitest';
import { committed, compose, ConfigError, deadLetter, delay, flatMap, keyBy, map, mapAsync } from '../../src';
import { onError, scan, to, topic, topology } from '../../src';
import { dead, fail, input, keyed, listsOf, numbered, output, rawDead, rawInput, shapes, start } from './rig';
import { through, values } from './rig';

const letters = deadLetter('dead');
const refuseBad = (value) => (value === 'bad' ? fail() : value);
const headersOf = (letter) => letter.headers.entries.map(([name, value]) => [name, value && String(value)]);

describe('a dead letter', () => {
  it('has the original bytes and headers, then what failed and where, and nothing else', async () => {
    const app = await start(through(map(refuseBad), letters));
    const [key, value] = [Buffer.from([0, 255]), Buffer.from('{"card": "4111')];
    const headers = [
      ['trace', 'a'],
      ['trace', null],
      ['rxactly.step', 'theirs'],
    ];
    await app.send(input, keyed('a', 1));
    await app.send(rawInput, { key, value, headers, timestamp: 7 });
    const [letter, ...others] = app.read(rawDead);
    expect(others).toEqual([]);
    expect(letter).toMatchObject({ key, value, timestamp: app.now() });
    expect(headersOf(letter)).toEqual([
      ...headers,
      ['rxactly.letter', '1'],
      ['rxactly.error', expect.stringMatching(/^The text \(14 bytes\) is not valid JSON( at character \d+)?\.$/)],
      ['rxactly.topology', 'app'],
      ['rxactly.step', 'from input'],
      ['rxactly.topic', 'input'],
      ['rxactly.partition', '0'],
      ['rxactly.offset', '1'],
      ['rxactly.timestamp', '7'],
      ['rxactly.attempts', '1'],
    ]);
  });

  it('keeps a missing key and a tombstone', async () => {
    const app = await start(through(map(refuseBad), letters));
    await app.send(rawInput, { value: null });
    expect(app.read(rawDead)).toMatchObject([{ key: null, value: null }]);
  });

  it('is written whole for a record whose output is too large', async () => {
    const app = await start(
      through(
        map((size) => 'x'.repeat(size)),
        letters,
      ),
    );
    await app.send(input, keyed('a', 2_000_000, 1));
    expect([values(app), values(app, dead)]).toEqual([['x'], [2_000_000]]);
  });

  it('is truncated, with a warning, where the record and its headers would not fit', async () => {
    const warnings = [];
    const app = await start(through(map(refuseBad), letters), {
      logger: { warn: (line) => warnings.push(line), error() {} },
    });
    await app.send(rawInput, { value: Buffer.alloc(1_000_000, '{'), headers: { large: Buffer.alloc(48_400) } });
    const [{ value, headers }] = app.read(rawDead);
    expect([value.length, headers.get('rxactly.truncated'), headers.get('rxactly.offset')]).toEqual([256, 'true', '0']);
    expect(warnings).toEqual([expect.stringMatching(/offset 0 of topic "input".*truncated.*max.message.bytes/)]);
  });

  it('names the internal topic for a record that fails behind a repartition', async () => {
    const sum = scan((total, value) => total + refuseBad(value), 0, { name: 'sum' });
    const app = await start(
      through(
        compose(
          keyBy(() => 'all', { name: 'all' }),
          sum,
        ),
        letters,
      ),
    );
    await app.send(input, keyed('a', 1, 'bad', 2));
    expect(values(app)).toEqual([1, 3]);
    expect(app.read(rawDead).map(({ headers }) => headers.get('rxactly.topic'))).toEqual(['app.all.repartition']);
  });
});

describe('a failed record leaves no other effect', () => {
  it.each(Object.keys(shapes))('when it fails %s', async (shape) => {
    const isBad = (id) => id % 7 === 3 || id === 11;
    const app = await start(
      through(
        shapes[shape](
          (id) => isBad(id) && fail(),
          async () => {},
        ),
        letters,
      ),
    );
    const ids = Array.from({ length: 90 }, (_, id) => id);
    await app.send(
      input,
      ids.map((id) => ({ key: `k${id % 4}`, value: id })),
    );
    await app.crash();
    expect(values(app, dead)).toEqual(ids.filter(isBad));
    for (let key = 0; key < 4; key++) {
      const good = ids.filter((id) => id % 4 === key && !isBad(id));
      expect(values(app).filter(([id]) => id % 4 === key)).toEqual(listsOf(good));
      expect(app.store('list').get(`k${key}`)).toEqual(good);
    }
  });

  it('in an earlier output of its own, or on another branch', async () => {
    const copies = topic('copies', { key: input.key, value: input.value });
    const build = ({ from }) => {
      const records = from(input);
      records.pipe(to(copies));
      records.pipe(
        flatMap((list) => list),
        mapAsync(refuseBad),
        to(output),
      );
    };
    const app = await start(topology('app', build, { onError: letters }));
    await app.send(input, keyed('a', [1, 'bad'], [2, 3]));
    expect([values(app), values(app, copies)]).toEqual([[2, 3], [[2, 3]]]);
  });

  it("in its neighbours, whose calls' results a later step has changed in place", async () => {
    const step = compose(
      scan((_, id) => id, 0, { name: 'last' }),
      mapAsync((id) => (id === 3 ? fail() : { id, fees: 0 })),
      map((priced) => Object.assign(priced, { fees: priced.fees + 1 })),
    );
    const app = await start(through(step, letters));
    await app.send(
      input,
      numbered(4, (id) => id),
    );
    expect(values(app)).toEqual([0, 1, 2].map((id) => ({ id, fees: 1 })));
  });
});

describe('which policy applies', () => {
  it("is the step's own, and the app stops where there is none", async () => {
    const app = await start(
      through(
        compose(
          onError(letters, map(refuseBad)),
          map((n) => (n === 2 ? fail() : n)),
        ),
      ),
    );
    await app.send(input, keyed('a', 'bad', 1));
    await expect(app.send(input, keyed('a', 2))).rejects.toThrow(/"map #2".*offset 2/);
    expect([values(app), values(app, dead)]).toEqual([[1], ['bad']]);
  });

  it('is none for a mistake in the set-up', async () => {
    const app = await start(
      through(
        map(() => Promise.resolve()),
        letters,
      ),
    );
    await expect(app.send(input, keyed('a', 1))).rejects.toThrow(/does not await/);
    expect(app.read(dead)).toEqual([]);
  });

  it('is none for what a timer emits, until committed() makes a record of it', async () => {
    const held = delay('1m', { name: 'held' });
    const app = await start(through(compose(held, map(refuseBad)), letters));
    await app.send(input, keyed('a', 'bad', 1));
    await expect(app.advance('1m')).rejects.toThrow(/a timer.*committed\(/);
    await app.restart(through(compose(held, committed({ name: 'due', value: input.value }), map(refuseBad)), letters));
    expect([values(app), values(app, dead)]).toEqual([[1], ['bad']]);
  });

  it('cannot be one that feeds the same steps', () => {
    expect(() => through(map(refuseBad), deadLetter('input'))).toThrow(ConfigError);
  });
});

describe('when nearly every record fails', () => {
  const bad = (count) => numbered(count, () => 'bad');
  const good = (count) => numbered(count, () => 1);
  const steps = {
    'a synchronous step': map(refuseBad),
    'a call': mapAsync(refuseBad),
    'a call after state': compose(
      scan((_, value) => value, 0, { name: 'last' }),
      mapAsync(refuseBad),
    ),
  };

  describe.each(Object.entries(steps))('in %s', (_, step) => {
    it('the app stops, and the rest stays in its input', async () => {
      const app = await start(through(step, letters));
      await expect(app.send(input, bad(3000))).rejects.toThrow(/Nearly every record fails/);
      expect(app.read(dead)).toHaveLength(100);
      await app.restart(through(compose(scan((_, value) => value, 0, { name: 'last' }))));
      expect(values(app)).toHaveLength(2900);
    });

    it('it goes on through a burst among healthy records', async () => {
      const app = await start(through(step, letters));
      await app.send(input, [...good(1000), ...bad(900), ...good(100), ...bad(900)]);
      expect([values(app).length, values(app, dead).length]).toEqual([1100, 1800]);
    });

    it('it goes on if every other record passes', async () => {
      const app = await start(through(step, letters));
      await app.send(
        input,
        numbered(3000, (index) => (index % 2 ? 'bad' : 1)),
      );
      expect(app.read(dead)).toHaveLength(1500);
    });
  });

  it('the app stops after 1,000 in a row, however healthy it was', async () => {
    const app = await start(through(map(refuseBad), letters));
    await expect(app.send(input, [...good(5000), ...bad(5000)])).rejects.toThrow(/Nearly every/);
    expect(app.read(dead)).toHaveLength(1000);
  });

  it('the app stops sooner in a slow trickle', async () => {
    const app = await start(through(map(refuseBad), letters));
    await app.send(input, good(5000));
    for (let count = 0; count < 20; count++) {
      await app.send(input, bad(1));
      await app.advance('1h');
    }
    await expect(app.send(input, bad(1))).rejects.toThrow(/Nearly every/);
  });

  it('the app stops although all records pass the steps before a repartition', async () => {
    const last = scan((_, value) => refuseBad(value), 0, { name: 'last' });
    const app = await start(
      through(
        compose(
          keyBy(() => 'all', { name: 'all' }),
          last,
        ),
        letters,
      ),
    );
    await expect(app.send(input, bad(500))).rejects.toThrow(/Nearly every/);
  });

  it('the app goes on if told to tolerate it', async () => {
    const app = await start(through(map(refuseBad), deadLetter('dead', { tolerate: Infinity })));
    await app.send(input, bad(2000));
    expect(app.read(dead)).toHaveLength(2000);
  });
});
