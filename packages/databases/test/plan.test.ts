import { count, deadLetter, json, map, mapAsync, retryLater, text, to, topic, topology } from 'rxactly';
import { mysql } from 'rxactly/mysql';
import { postgres } from 'rxactly/postgres';
import { redis } from 'rxactly/redis';
import { describe, expect, it } from 'vitest';

const db = postgres(() => expect.unreachable('Planning must not touch the pool.'));
const input = topic('app.in', { key: text(), value: json<any>() });
const output = topic('out', { key: text(), value: json<any>() });
const sink = (name = 'write', options = {}) => db.sink<string, any>({ name, ...options }, () => {});

function internalTopicsOf(build: Parameters<typeof topology<undefined>>[1], options = {}) {
  const plan = topology('app', build, options).plan();
  for (const part of plan.parts.filter((one) => one.sink))
    expect([part.stores, part.nodes.filter(({ type }) => type === 'sink' || type === 'external')]).toEqual([
      [],
      [part.sink],
    ]);
  return [...plan.relays.map((relay) => relay.topic.name), ...plan.outboxTopics];
}

describe('the plan of a sink', () => {
  it('has no internal topic after steps without state', () => {
    expect(
      internalTopicsOf(({ from }) =>
        from(input).pipe(
          map(String),
          mapAsync(async (value) => value),
          sink(),
        ),
      ),
    ).toEqual([]);
  });

  it('has one after state, which retries are too', () => {
    const onError = retryLater({ name: 'retries', delays: ['1s'] });
    expect(internalTopicsOf(({ from }) => from(input).pipe(count({ name: 'n' }), sink()))).toEqual([
      'app.write.repartition',
    ]);
    expect(internalTopicsOf(({ from }) => from(input).pipe(sink()), { onError })).toEqual(['app.write.repartition']);
  });

  it('has one for each sink that shares its input, also under a pattern that matches their names', () => {
    expect(
      internalTopicsOf(({ from }) => {
        from(/^app\./, input).pipe(sink('a'));
        from(input).pipe(sink('b'));
        from(input).pipe(to(output));
      }),
    ).toEqual(['app.a.repartition', 'app.b.repartition']);
  });

  it('has a relay only if the sink can publish', () => {
    expect(internalTopicsOf(({ from }) => from(input).pipe(sink('a', { sendsTo: [output] })))).toEqual([
      'app.a.outbox',
    ]);
    expect(internalTopicsOf(({ from }) => from(input).pipe(sink()), { onError: deadLetter('dead') })).toEqual([
      'app.write.outbox',
    ]);
  });
});

it.each<[() => unknown, RegExp]>([
  [() => topology('app', ({ from }) => [from(input).pipe(sink()), from(output).pipe(sink())]), /named "write"/],
  [() => topology('app', ({ publish }) => publish({} as never)), /needs an outbox/],
  [() => sink('a.b'), /name of a sink/],
  [() => sink('a', { batchSize: 5 }), /no option "batchSize"/],
  [() => sink('a', { timeout: 0 }), /timeout of sink "a"/],
  [() => db.upsert({ name: 'a', table: '', key: 'id', columns: [] }), /must be text/],
  [() => db.upsert({ name: 'a', table: 't', key: 'id' } as never), /array of columns/],
  [() => db.inbox({ name: 'a' } as never), /keep of inbox "a"/],
  [() => db.outbox({ name: 'a' } as never), /array of topics/],
  [() => postgres('postgres://' as never), /needs a Pool/],
  [() => mysql({} as never), /needs a pool/],
  [() => redis(undefined as never), /needs a client/],
])('a mistake is refused where it is made: %#', (mistake, message) => {
  expect(mistake).toThrow(message);
});
