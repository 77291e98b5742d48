import assert from 'node:assert/strict';
import { call, committed, dedupe, defineOperator, filter, flatMap, json, keyBy, mapAsync } from '@rxactly/core';
import { perBatch, perRecord, scan, store, text, timers, to, topic, topology } from '@rxactly/core';
import { bufferTime, deadLetter, delay, process, retryLater } from '@rxactly/core';
import { Observable, retry, timeout } from 'rxjs';
import { type DepsContext, type InputContext, type Outcome, simulate, type SimulateOptions } from '../../src';

/** Values are ids. Each is sent once, in rising order, under one of a few keys. */
export const input = topic('input', { key: text(), value: json<number>() });
export const output = topic('output', { key: text(), value: json<unknown>() });
const copies = topic('copies', { key: text(), value: json<unknown>() });

const KEYS = ['a', 'b', 'c', 'd', 'e', 'f', 'g'];

export function sendIds({ send, random }: InputContext) {
  for (let id = 0; id < 60; id++) send(input, { key: random.pick(KEYS), value: id });
}

function byKey<V>(records: readonly { key?: string | null; value: V }[]) {
  const groups: Record<string, V[]> = {};
  for (const { key, value } of records) (groups[key!] ??= []).push(value);
  return groups;
}

/** Each key's outputs are exactly what the model makes of its ids, in order. */
function follows({ sent, read }: Outcome, model: (ids: number[]) => unknown[], written = output) {
  const expected = Object.entries(byKey(sent(input))).map(([key, ids]) => [key, model(ids)] as const);
  assert.deepEqual(byKey(read(written)), Object.fromEntries(expected.filter(([, values]) => values.length > 0)));
}

function stateIs({ store }: Outcome, name: string, expected: object) {
  const entries = store(name).range();
  assert.deepEqual(Object.fromEntries(entries.map(({ key, value }) => [key, value])), expected);
}

const remember = (name: string) => scan((seen: number[], id: number) => [...seen, id], [], { name });
const prefixes = (ids: number[]) => ids.map((_, index) => ids.slice(0, index + 1));

/** Mostly quick, and now and then slower than a session. */
const service = ({ sleep, random }: DepsContext) => ({
  async echo<T>(value: T) {
    await sleep(random.chance(0.02) ? 3000 : random.magnitude(1, 200));
    return value;
  },
  async flaky<T>(value: T) {
    await sleep(random.magnitude(1, 200));
    if (random.chance(0.15)) throw new Error('Try again.');
    return value;
  },
});
type Service = ReturnType<typeof service>;

const stateless = {
  topology: topology('stateless', ({ from }) => {
    const ids = from(input);
    ids.pipe(
      filter((id) => id % 5 > 0),
      flatMap((id) => [id, -id]),
      to(output),
    );
    ids.pipe(to(copies));
  }),
  check(outcome: Outcome) {
    follows(outcome, (ids) => ids.filter((id) => id % 5 > 0).flatMap((id) => [id, -id]));
    follows(outcome, (ids) => ids, copies);
  },
};

const asynchronous = {
  topology: topology<Service>('asynchronous', ({ from, deps }) =>
    from(input).pipe(
      perRecord(
        call((id) => deps.echo(id)),
        timeout(2500),
        retry({ delay: 100 }),
      ),
      perBatch(call((ids) => deps.echo(ids))),
      to(output),
    ),
  ),
  deps: service,
  check: (outcome: Outcome) => follows(outcome, (ids) => ids),
};

const stateful = {
  topology: topology('stateful', ({ from }) =>
    from(input).pipe(dedupe({ name: 'seen', id: (id) => id >> 2, within: '1d' }), remember('ids'), to(output)),
  ),
  check(outcome: Outcome) {
    const firsts = (ids: number[]) => ids.filter((id, index) => index === 0 || id >> 2 !== ids[index - 1] >> 2);
    follows(outcome, (ids) => prefixes(firsts(ids)));
    const state = Object.entries(byKey(outcome.sent(input))).map(([key, ids]) => [key, firsts(ids)]);
    stateIs(outcome, 'ids', Object.fromEntries(state));
  },
};

const statefulAroundCalls = {
  topology: topology<Service>('stateful-around-calls', ({ from, deps }) =>
    from(input).pipe(
      remember('before'),
      mapAsync((ids) => deps.echo(ids.at(-1)!)),
      remember('after'),
      to(output),
    ),
  ),
  deps: service,
  check(outcome: Outcome) {
    follows(outcome, prefixes);
    for (const name of ['before', 'after']) stateIs(outcome, name, byKey(outcome.sent(input)));
  },
};

/** Gathers each key's ids, and emits them from a timer, which no input offset stands behind. */
function gather() {
  const gathered = store<number[]>({ name: 'gathered' });
  const deadlines = timers({ name: 'gathered', time: 'wall' });
  return defineOperator<string, number, string, number[]>({
    kind: 'gather',
    keyed: true,
    stores: [gathered],
    timers: [deadlines],
    create: (context) => (source) =>
      new Observable((subscriber) => {
        const held = context.store(gathered);
        const due = context.timers<string>(deadlines, (timer) => {
          subscriber.next(timer.withValue(held.get(timer)!));
          held.delete(timer);
        });
        return source.subscribe((record) => {
          if (!held.has(record)) due.set(record, 0, due.now() + 1500);
          held.set(record, [...(held.get(record) ?? []), record.value]);
        });
      }),
  });
}

const timerDriven = {
  topology: topology('timer-driven', ({ from }) =>
    from(input).pipe(
      gather(),
      flatMap((ids) => ids),
      to(output),
    ),
  ),
  runFor: '1h',
  check(outcome: Outcome) {
    follows(outcome, (ids) => ids);
    stateIs(outcome, 'gathered', {});
  },
} as const;

const repartitioned = {
  topology: topology('repartitioned', ({ from }) =>
    from(input).pipe(
      keyBy((id) => `rest ${id % 5}`, { name: 'by-rest' }),
      remember('ids'),
      committed({ name: 'remembered' }),
      to(output),
    ),
  ),
  check(outcome: Outcome) {
    const outputs = byKey(outcome.read(output)) as Record<string, number[][]>;
    const state = Object.fromEntries(Object.entries(outputs).map(([key, lists]) => [key, lists.at(-1)!]));
    stateIs(outcome, 'ids', state);
    for (const [key, ids] of Object.entries(state)) assert.deepEqual(outputs[key], prefixes(ids));
    // Order holds among the ids of one input key, however the keys were interleaved.
    const keyOf = (id: number) => outcome.sent(input)[id].key;
    const arrived = Object.entries(state).flatMap(([key, ids]) =>
      ids.map((id) => ({ key: `${keyOf(id)} ${key}`, value: id })),
    );
    const sent = outcome.sent(input).map(({ key, value }) => ({ key: `${key} rest ${value % 5}`, value }));
    assert.deepEqual(byKey(arrived), byKey(sent));
  },
};

const isBad = (id: number) => id % 7 === 3;

/** A record that fails must leave no trace in the state before its step. */
const deadLettered = {
  topology: topology<Service>(
    'dead-lettered',
    ({ from, deps }) =>
      from(input).pipe(
        remember('ids'),
        mapAsync(async (ids) => (isBad((await deps.echo(ids)).at(-1)!) ? Promise.reject(new Error('bad')) : ids)),
        to(output),
      ),
    { onError: deadLetter(copies.name) },
  ),
  deps: service,
  check(outcome: Outcome) {
    follows(outcome, (ids) => prefixes(ids.filter((id) => !isBad(id))));
    follows(outcome, (ids) => ids.filter(isBad), copies);
  },
};

const retried = {
  topology: topology<Service>(
    'retried',
    ({ from, deps }) =>
      from(input).pipe(
        mapAsync((id) => deps.flaky(id)),
        remember('ids'),
        to(output),
      ),
    { onError: retryLater({ name: 'waiting', delays: Array(20).fill(700) }) },
  ),
  deps: service,
  runFor: '1h',
  check: (outcome: Outcome) => follows(outcome, prefixes),
} as const;

/** Its handlers touch state on both sides of a call. */
const processed = {
  topology: topology<Service>('processed', ({ from, deps }) =>
    from(input).pipe(
      process({
        store: store<number[]>({ name: 'gathered' }),
        async onRecord(id, { state, timers }) {
          if (!state.has()) timers.after('flush', 800);
          state.set(await deps.echo([...(state.get() ?? []), id]));
        },
        async onTimer(_, { state }) {
          const ids = await deps.echo(state.get()!);
          state.delete();
          return ids;
        },
      }),
      to(output),
    ),
  ),
  deps: service,
  runFor: '1h',
  check: timerDriven.check,
} as const;

/** Timers behind a repartition have to wait for the tasks before it. */
const timedAfterRepartition = {
  topology: topology('timed-after-repartition', ({ from }) =>
    from(input).pipe(
      delay(300, { name: 'delayed' }),
      keyBy((_, { key }) => `new ${key}`, { name: 'rekeyed' }),
      bufferTime(900, { name: 'buffered' }),
      flatMap((ids) => ids),
      keyBy((_, { key }) => key!.slice(4)),
      to(output),
    ),
  ),
  runFor: '1h',
  check: (outcome: Outcome) => follows(outcome, (ids) => ids),
} as const;

const all = {
  ...{ stateless, asynchronous, stateful, statefulAroundCalls, timerDriven, repartitioned },
  ...{ deadLettered, retried, processed, timedAfterRepartition },
};

export const workloads = Object.fromEntries(
  Object.entries(all).map(([name, { topology, ...options }]) => [
    name,
    (more: Partial<SimulateOptions<unknown>>) => simulate(topology, { input: sendIds, ...options, ...more }),
  ]),
);
