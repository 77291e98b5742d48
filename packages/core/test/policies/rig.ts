import { testApp } from '@rxactly/testing';
import { onTestFinished } from 'vitest';
import { bytes, compose, json, map, mapAsync, nullable, process, scan, store, text, to, topic } from '../../src';
import { topology } from '../../src';

export const input = topic('input', { key: text(), value: json() });
export const rawInput = topic('input', { key: bytes(), value: nullable(bytes()) });
export const output = topic('output', { key: text(), value: json() });
export const dead = topic('dead', { key: text(), value: json() });
export const rawDead = topic('dead', { key: bytes(), value: nullable(bytes()) });

export const quiet = { warn: () => {}, error: () => {} };

export const through = (step, onError) =>
  topology('app', ({ from }) => from(input).pipe(step, to(output)), { onError });

export async function start(app, options = {}) {
  const running = await testApp(app, { logger: quiet, ...options });
  onTestFinished(() => running.stop());
  return running;
}

export const values = (app, from = output) => app.read(from).map(({ value }) => value);
export const keyed = (key, ...all) => all.map((value) => ({ key, value }));
export const numbered = (count, valueOf) =>
  Array.from({ length: count }, (_, index) => ({ key: `k${index}`, value: valueOf(index) }));

export function fail(message = 'No.'): never {
  throw new Error(message);
}

/** Changes its accumulator in place, before anything can fail. */
const listing = (check = () => {}) =>
  scan(
    (list, id, record) => {
      list.push(id);
      check(id, record);
      return list;
    },
    [],
    { name: 'list' },
  );

const checking = (check) => (value, record) => {
  check([value].flat().at(-1), record);
  return value;
};
const calling = (check, wait) =>
  mapAsync(async (value, { record }) => {
    await wait(value);
    return checking(check)(value, record);
  });
const pass = () => {};

/** Each emits the list of its key's ids so far, and runs `check(id, record)` somewhere on the way. */
export const shapes = {
  'in a reducer': (check) => listing(check),
  'after state': (check) => compose(listing(), map(checking(check))),
  'before a call': (check, wait) => compose(map(checking(check)), calling(pass, wait), listing()),
  'in a call that works ahead': (check, wait) => compose(calling(check, wait), listing()),
  'in the second of two calls': (check, wait) => compose(calling(pass, wait), calling(check, wait), listing()),
  'in a reducer after a call': (check, wait) => compose(calling(pass, wait), listing(check)),
  'in a reducer before a call': (check, wait) => compose(listing(check), calling(pass, wait)),
  'in a call after state': (check, wait) => compose(listing(), calling(check, wait)),
  'after state and a call': (check, wait) => compose(listing(), calling(pass, wait), map(checking(check))),
  'in an async process': (check, wait) =>
    process({
      store: store({ name: 'list' }),
      async onRecord(id, { state, record }) {
        const list = [...(state.get() ?? []), id];
        state.set(list);
        await wait(id);
        check(id, record);
        return [list];
      },
    }),
};

/** What a shape emits for these ids of one key. */
export const listsOf = (ids) => ids.map((_, index) => ids.slice(0, index + 1));
