import { describe, expect, it } from 'vitest';
import { committed, compose, count, keyBy, map, tap } from '../../src';
import { crashDuring, input, keyed, output, start, valuesOf } from './durable-rig';

const countByValue = () =>
  compose(
    keyBy((value: string) => value, { name: 'by-value' }),
    count({ name: 'count' }),
  );
const spread = (value: string) => Array.from({ length: 20 }, (_, index) => ({ key: `key ${index}`, value }));

describe('keyBy before a stateful step', () => {
  it('brings a new key together from all partitions, and counts each record once through a crash', async () => {
    const app = await start(countByValue(), { partitions: 4 });
    await crashDuring(app, () => app.send(input, [...spread('x'), ...spread('y')]));
    const counts = (key: string) => app.read(output).flatMap((one) => (one.key === key ? [one.value] : []));
    const upToTwenty = Array.from({ length: 20 }, (_, index) => index + 1);
    expect([counts('x'), counts('y')]).toEqual([upToTwenty, upToTwenty]);
  });

  it('purges what it has consumed, and goes on from there', async () => {
    const app = await start(countByValue());
    const relay = { topic: 'app.by-value.repartition', partition: 0 };
    await app.send(input, spread('x'));
    expect(app.cluster.read(relay)).toHaveLength(20);
    await app.restart();
    expect(app.cluster.read(relay)).toEqual([]);
    await app.send(input, keyed('a', 'x'));
    expect(valuesOf(app).at(-1)).toBe(21);
  });
});

describe('committed', () => {
  it('shows later steps no decision that a replay makes otherwise', async () => {
    let decisions = 0;
    const actedOn: number[] = [];
    const app = await start(
      compose(
        map(() => ++decisions),
        committed({ name: 'decided' }),
        tap((decision) => void actedOn.push(decision)),
      ),
    );
    await crashDuring(app, () => app.send(input, keyed('a', 'request')));
    expect(actedOn).toEqual([2]);
    expect(valuesOf(app)).toEqual([2]);
  });

  it("keeps a record's key, order, timestamp and headers", async () => {
    const app = await start(committed({ name: 'decided' }), { partitions: 3 });
    await app.send(
      input,
      [3, 1, 2].map((value) => ({ key: 'a', value, timestamp: value, headers: { trace: `t${value}` } })),
    );
    const seen = app
      .read(output)
      .map(({ key, value, timestamp, headers }) => [key, value, timestamp, headers.get('trace')]);
    expect(seen).toEqual([3, 1, 2].map((value) => ['a', value, value, `t${value}`]));
  });
});
