import { testApp } from '@rxactly/testing';
import fc from 'fast-check';
import * as rx from 'rxjs';
import { describe, expect, it } from 'vitest';
import * as durable from '../../src';
import { crashDuring, input, output, through } from './durable-rig';

type Stock = (scheduler: rx.SchedulerLike) => rx.OperatorFunction<number, unknown>;
type Twins = (a: number, b: number) => [durable.Operator<string, number, string, unknown>, Stock];

const name = 'twin';
const KEYS = ['a', 'b', 'c'];
const isOdd = (value: number) => value % 2 === 1;
const isNear = (one: number, other: number) => Math.abs(one - other) < 2;
const fold = (sum: number, value: number) => (sum * 3 + value) % 1009;
// Records come at multiples of 1000 ms. RxJS leaves the order of a tie to its scheduler, so no timer is due at one.
const span = (count: number) => count * 1000 - 499;

/** A stock buffer that is subscribed afresh by the first value after the last one closed. */
const bufferFromFirstValue = (buffer: rx.OperatorFunction<number, number[]>) =>
  rx.connect((values: rx.Observable<number>) =>
    values.pipe(rx.exhaustMap((first) => values.pipe(rx.startWith(first), buffer, rx.take(1)))),
  );
const runningCount = (test?: (value: number) => boolean) =>
  rx.pipe(
    rx.scan((all: number[], value: number) => [...all, value], []),
    rx.concatMap((all) => rx.from(all).pipe(rx.count(test))),
    rx.distinctUntilChanged(),
    rx.filter((count) => count > 0),
  );
const throttles =
  (leading: boolean, trailing: boolean): Twins =>
  (a) => [
    durable.throttleTime(span(a), { name, leading, trailing }),
    (time) => rx.throttleTime(span(a), time, { leading, trailing }),
  ];

const twins: Record<string, Twins> = {
  scan: (a) => [durable.scan(fold, a, { name }), () => rx.scan(fold, a)],
  count: () => [durable.count({ name }), () => runningCount()],
  'count with a test': () => [durable.count(isOdd, { name }), () => runningCount(isOdd)],
  distinctUntilChanged: () => [durable.distinctUntilChanged({ name }), () => rx.distinctUntilChanged()],
  'distinctUntilChanged with a comparator': () => [
    durable.distinctUntilChanged(isNear, { name }),
    () => rx.distinctUntilChanged(isNear),
  ],
  'distinctUntilChanged with a selector that may give undefined': () => {
    const select = (value: number) => [undefined, null, 0][value % 3];
    return [
      durable.distinctUntilChanged(undefined, select, { name }),
      () => rx.distinctUntilChanged((one, other) => one === other, select),
    ];
  },
  pairwise: () => [durable.pairwise({ name }), () => rx.pairwise()],
  bufferCount: (a) => [durable.bufferCount(a, { name }), () => rx.bufferCount(a)],
  'bufferCount with overlaps and gaps': (a, b) => [durable.bufferCount(a, b, { name }), () => rx.bufferCount(a, b)],
  bufferTime: (a) => [
    durable.bufferTime(span(a), { name }),
    (time) => bufferFromFirstValue(rx.bufferTime(span(a), time)),
  ],
  'bufferTime with a size': (a, b) => [
    durable.bufferTime(span(a), null, b, { name }),
    (time) => bufferFromFirstValue(rx.bufferTime(span(a), null, b, time)),
  ],
  debounceTime: (a) => [durable.debounceTime(span(a), { name }), (time) => rx.debounceTime(span(a), time)],
  throttleTime: throttles(true, false),
  'throttleTime, trailing': throttles(false, true),
  'throttleTime, leading and trailing': throttles(true, true),
  delay: (a) => [durable.delay(span(a), { name }), (time) => rx.delay(span(a), time)],
};

const steps = fc.array(
  fc.record({
    waitMs: fc.nat(3).map((seconds) => seconds * 1000),
    records: fc.array(fc.record({ key: fc.constantFrom(...KEYS), value: fc.nat(5) }), { maxLength: 4 }),
    crash: fc.constantFrom('no', 'no', 'before the commit', 'after the commit'),
  }),
  { minLength: 4, maxLength: 12 },
);
type Steps = typeof steps extends fc.Arbitrary<infer S> ? S : never;

/** What has come out for the key before each step, and in the end. */
function stockHistory(stock: Stock, script: Steps, key: string) {
  const scheduler = new rx.VirtualTimeScheduler();
  const values = new rx.Subject<number>();
  const emitted: unknown[] = [];
  const history: unknown[][] = [];
  values.pipe(stock(scheduler)).subscribe((value) => emitted.push(value));
  let time = 0;
  for (const { waitMs, records } of script) {
    const feed = () => {
      history.push([...emitted]);
      for (const record of records) if (record.key === key) values.next(record.value);
    };
    scheduler.schedule(feed, (time += waitMs));
  }
  scheduler.flush();
  return [...history, emitted];
}

async function durableHistory(operator: ReturnType<Twins>[0], script: Steps) {
  const app = await testApp(through(operator), { partitions: 2 });
  const history = [];
  try {
    for (const { waitMs, records, crash } of script) {
      await app.advance(waitMs);
      history.push(app.read(output));
      if (crash === 'before the commit') await crashDuring(app, () => app.send(input, records));
      else await app.send(input, records);
      if (crash === 'after the commit') await app.crash();
    }
    await app.advance('1m');
    return [...history, app.read(output)];
  } finally {
    await app.stop();
  }
}

describe('gives each key what the stock operator would, through crashes', () => {
  const argument = fc.integer({ min: 1, max: 4 });
  it.each(Object.keys(twins))('%s', async (kind) => {
    const property = fc.asyncProperty(argument, argument, steps, async (a, b, script) => {
      const [operator, stock] = twins[kind](a, b);
      const history = await durableHistory(operator, script);
      for (const key of KEYS) {
        const ofKey = history.map((records) => records.filter((one) => one.key === key).map(({ value }) => value));
        expect(ofKey).toEqual(stockHistory(stock, script, key));
      }
    });
    await fc.assert(property, { seed: 4, numRuns: 15 });
  });
});
