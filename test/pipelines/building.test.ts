import {
  ConfigError,
  int32,
  json,
  keyBy,
  map,
  mapAsync,
  merge,
  perRecord,
  scan,
  text,
  to,
  topic,
  topology,
} from 'rxactly';
import { testApp } from 'rxactly/testing';
import * as rx from 'rxjs';
import { describe, expect, it } from 'vitest';
import { input, keyed, output, valuesIn } from './fixtures';

const building =
  (...operators) =>
  () =>
    topology('app', ({ from }) => from(input).pipe(...(operators as [never])));
const sum = (name) => scan((total, n: number) => total + n, 0, { name });

describe('building a topology', () => {
  it.each([
    ['a bare RxJS operator', building(rx.take(1)), /Wrap RxJS operators in perRecord.*durable operator/],
    ["rxactly's operator inside perRecord", () => perRecord(map((n) => n) as never), /takes RxJS operators/],
    [
      'a step after to',
      building(
        to(output),
        map((n) => n),
      ),
      /goes on after to/,
    ],
    ['two steps of one name', building(sum('a'), sum('a')), /Two steps.*"a"/],
    ['a repartition with no name', building(keyBy(String), sum('a')), /keyBy\(fn, \{ name/],
    ['a misspelt option', () => mapAsync((n) => n, { concurency: 2 } as never), /no option "concurency"/],
    ['a concurrency of 0', () => mapAsync((n) => n, { concurrency: 0 }), /at least 1/],
    ['a name that Kafka would refuse', () => topic('two words', input), /letters, digits/],
    ['a codec that was not called', () => topic('t', { key: text as never, value: json() }), /codec as its key/],
    ['no input', () => topology('app', () => {}), /reads no topic/],
    ['an asynchronous build', () => topology('app', async ({ from }) => from(input)), /synchronously/],
    ['deps used while building', () => topology<any>('app', ({ deps }) => deps.db), /inside handlers/],
    [
      'keys of two encodings at one store',
      () =>
        topology('app', ({ from }) =>
          merge(from(input), from(topic('n', { key: int32(), value: json<number>() }))).pipe(sum('a')),
        ),
      /different encodings/,
    ],
  ])('refuses %s', (_, build, message) => {
    expect(build).toThrow(ConfigError);
    expect(build).toThrow(message);
  });

  it('repartitions only where state follows', () => {
    const relays = (...operators) =>
      building(...operators)()
        .plan()
        .relays.map(({ topic }) => topic.name);
    expect(relays(keyBy(String), to(output))).toEqual([]);
    expect(relays(keyBy(String, { name: 'by' }), sum('a'), sum('b'))).toEqual(['app.by.repartition']);
  });

  it('gives each run its own deps', async () => {
    const scaled = topology<{ factor: number }>('app', ({ from, deps }) =>
      from(input).pipe(
        map((n) => n * deps.factor),
        to(output),
      ),
    );
    const apps = [await testApp(scaled, { deps: { factor: 2 } }), await testApp(scaled, { deps: { factor: 3 } })];
    for (const app of apps) {
      await app.send(input, keyed('a', 1));
      await app.stop();
    }
    expect(apps.map((app) => valuesIn(app))).toEqual([[2], [3]]);
  });
});
