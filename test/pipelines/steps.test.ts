import {
  branch,
  bytes,
  compose,
  filter,
  flatMap,
  int32,
  json,
  keyBy,
  map,
  merge,
  nullable,
  setHeaders,
  setTimestamp,
  tap,
  text,
  to,
  topic,
} from 'rxactly';
import { describe, expect, it } from 'vitest';
import { input, keyed, other, output, piping, spread, started, upTo, valuesIn } from './fixtures';

describe('stateless steps', () => {
  it('map, filter and fan out values in order', async () => {
    const seen = [];
    const evensTwice = compose(
      filter((n: number) => n % 2 === 0),
      flatMap((n) => [n, n + 0.5]),
    );
    const app = await piping(
      tap((n) => void seen.push(n)),
      evensTwice,
      map((n: number) => n * 10),
      to(output),
    );
    await app.send(input, keyed('a', 1, 2, 3, 4));
    expect(valuesIn(app)).toEqual([20, 25, 40, 45]);
    expect(seen).toEqual([1, 2, 3, 4]);
  });

  it('give callbacks the record after the value', async () => {
    const app = await piping(
      map((_, { key, timestamp, headers, topic, partition, offset }) => [
        key,
        timestamp,
        headers.get('h'),
        topic,
        partition,
        offset,
      ]),
      to(output),
    );
    await app.send(input, [
      { key: 'a', value: 0, timestamp: 5, headers: { h: '' } },
      { key: 'b', value: 0, timestamp: 6, headers: { h: 'x' } },
    ]);
    expect(valuesIn(app)[1]).toEqual(['b', 6, 'x', 'input', 0, 1]);
  });

  it('keep the key, the timestamp, and repeated, empty and null headers', async () => {
    const app = await piping(
      map(() => 'new'),
      to(output),
    );
    await app.send(input, {
      key: 'å',
      value: 'old',
      timestamp: 1234,
      headers: [
        ['h', 'one'],
        ['n', null],
        ['h', ''],
      ],
    });
    const [record] = app.read(output);
    expect(record).toMatchObject({ key: 'å', value: 'new', timestamp: 1234 });
    expect([...record.headers].map(([name, value]) => [name, value && String(value)])).toEqual([
      ['h', 'one'],
      ['n', null],
      ['h', ''],
    ]);
  });

  it('set, replace and remove headers, and set the timestamp', async () => {
    const app = await piping(
      setHeaders((n) => ({ a: String(n), secret: [], kept: undefined })),
      setTimestamp((n) => new Date(n)),
      to(output),
    );
    await app.send(input, { key: 'k', value: 99, headers: { a: ['1', '2'], secret: 's', kept: 'yes' } });
    const [{ headers, timestamp }] = app.read(output);
    expect([headers.all('a'), headers.get('secret'), headers.get('kept'), timestamp]).toEqual([
      ['99'],
      undefined,
      'yes',
      99,
    ]);
  });

  it('write values of every length whole', async () => {
    const values = [0, 61, 62, 63, 8189, 8190, 8191, 3, 200_000, 1].map((length) => 'x'.repeat(length));
    const app = await piping(to(output));
    await app.send(
      input,
      values.map((value) => ({ key: value.slice(0, 300), value })),
    );
    expect(app.read(output).map(({ key, value }) => [key, value])).toEqual(
      values.map((value) => [value.slice(0, 300), value]),
    );
  });

  it('process each record once across crashes', async () => {
    const app = await piping(to(output));
    for (const n of upTo(3)) {
      await app.send(input, keyed('a', n));
      await app.crash();
    }
    expect(valuesIn(app)).toEqual([0, 1, 2]);
  });

  it('commit past records that are all filtered out', async () => {
    const app = await piping(
      filter(() => false),
      to(output),
    );
    await app.send(input, keyed('a', 1, 2, 3));
    expect(app.cluster.committedOffsets('app', [{ topic: 'input', partition: 0 }])[0].offset).toBe(3);
  });
});

describe('keys and tombstones', () => {
  const maybe = (name) => topic(name, { key: text(), value: nullable(bytes()) });

  it('keep null and empty apart', async () => {
    const app = await started(({ from }) => from(maybe('in')).pipe(to(maybe('out'))));
    await app.send(maybe('in'), [
      { key: null, value: Buffer.alloc(0) },
      { key: '', value: null },
    ]);
    expect(app.read(maybe('out'))).toMatchObject([
      { key: null, value: Buffer.alloc(0) },
      { key: '', value: null },
    ]);
  });

  it('name nullable() when a tombstone meets a plain codec', async () => {
    const app = await piping(to(output));
    await expect(app.send(maybe('input'), { key: 'a', value: null })).rejects.toThrow(/tombstone.*nullable/);
  });

  it('pass key bytes through without decoding them', async () => {
    const raw = (name) => topic(name, { key: bytes(), value: json() });
    const app = await piping(to(output));
    await app.send(raw('input'), { key: Buffer.of(0xff, 0xfe), value: 1 });
    expect(app.read(raw('output'))[0].key).toEqual(Buffer.of(0xff, 0xfe));
  });

  it('write a new key with the codec of the topic', async () => {
    const numbered = topic('numbered', { key: int32(), value: json() });
    const app = await piping(
      keyBy((n: number) => n, { key: int32() }),
      to(numbered),
    );
    await app.send(input, keyed('a', 7));
    expect(app.read(numbered)).toMatchObject([{ key: 7, value: 7 }]);
  });

  it('refuse an undefined key', async () => {
    const app = await piping(
      keyBy((value: any) => value.missing),
      to(output),
    );
    await expect(app.send(input, keyed('a', {}))).rejects.toThrow(/"keyBy".*undefined/);
  });
});

describe('to', () => {
  const partitions = { output: 4, placed: 4 };

  it('places a key as app.send does, and spreads keyless records evenly', async () => {
    const app = await started(({ from }) => from(input).pipe(to(output)), { partitions });
    await app.send(
      input,
      upTo(40).map((value) => ({ value })),
    );
    expect(upTo(4).map((n) => app.read(output).filter(({ partition }) => partition === n).length)).toEqual([
      10, 10, 10, 10,
    ]);
    await app.send(input, keyed('some key', 'piped'));
    await app.send(output, keyed('some key', 'sent'));
    expect(new Set(app.read(output).flatMap(({ key, partition }) => (key ? [partition] : []))).size).toBe(1);
  });

  it("uses the topic's partitioner, and refuses an answer out of range", async () => {
    const placed = topic('placed', { key: text(), value: json(), partitioner: (key) => Number(String(key)) });
    const app = await started(({ from }) => from(input).pipe(to(placed)), { partitions });
    await app.send(input, keyed('3', 0));
    expect(app.read(placed)).toMatchObject([{ partition: 3 }]);
    await expect(app.send(input, keyed('4', 0))).rejects.toThrow(/gave 4, but must give 0 to 3/);
  });

  it('takes a topic per record, also one that is made on the spot', async () => {
    const named = (name) => topic(name, { key: text(), value: json() });
    const app = await piping(
      flatMap((n) => [n, n]),
      to((n: number) => named(n % 2 ? 'odd' : 'even')),
    );
    await app.send(input, keyed('a', 1, 2, 3));
    expect([valuesIn(app, named('odd')), valuesIn(app, named('even'))]).toEqual([
      [1, 1, 3, 3],
      [2, 2],
    ]);
  });
});

describe('several streams', () => {
  it('branch by the first test that passes', async () => {
    const app = await started(({ from }) => {
      const { big, even, rest } = branch(from(input), { big: (n) => n > 10, even: (n) => n % 2 === 0 });
      const tagged = (stream, tag) => stream.pipe(map((n) => `${tag} ${n}`));
      merge(tagged(rest, 'rest'), tagged(even, 'even'), tagged(big, 'big')).pipe(to(output));
    });
    await app.send(input, keyed('a', 12, 1, 2));
    expect(valuesIn(app)).toEqual(['big 12', 'rest 1', 'even 2']);
  });

  it('give every pipe every record', async () => {
    const app = await started(({ from }) => {
      const stream = from(input);
      stream.pipe(
        map((n: number) => -n),
        to(output),
      );
      stream.pipe(to(other));
    });
    await app.send(input, spread(1, 2));
    expect([valuesIn(app), valuesIn(app, other)]).toEqual([
      [-1, -2],
      [1, 2],
    ]);
  });

  it('give two readers of one topic values of their own', async () => {
    const app = await started(({ from }) => {
      from(input).pipe(tap((value: any) => void (value.n = -1)));
      from(input).pipe(to(output));
    });
    await app.send(input, keyed('a', { n: 1 }, { n: 2 }));
    expect(valuesIn(app)).toEqual([{ n: 1 }, { n: 2 }]);
  });

  it('merge a backlog of two topics by time', async () => {
    const app = await started(({ from }) => from([input, other]).pipe(to(output)));
    const append = (name, times) =>
      app.cluster.append(
        { topic: name, partition: 0 },
        times.map((timestamp) => ({ value: Buffer.from(String(timestamp)), timestamp })),
      );
    await app.stop();
    append('input', [1, 4, 5]);
    append('other', [2, 3, 6]);
    await app.restart();
    expect(valuesIn(app)).toEqual([1, 2, 3, 4, 5, 6]);
  });

  it("read a pattern's topics, but never the app's own output", async () => {
    const app = await started(({ from }) => from(/put$/g, input).pipe(to(output)), {
      partitions: { input: 1, throughput: 1 },
    });
    await app.send(input, keyed('a', 1));
    await app.send({ ...input, name: 'throughput' }, keyed('a', 2));
    expect(valuesIn(app)).toEqual([1, 2]);
  });
});
