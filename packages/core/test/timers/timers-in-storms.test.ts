import { simulate } from '@rxactly/testing';
import { expect, it } from 'vitest';
import { bufferTime, compose, delay, flatMap, keyBy, process, store } from '../../src';
import { input, output, through } from '../operators/durable-rig';

const KEYS = ['a', 'b', 'c', 'd', 'e'];
const values = Array.from({ length: 60 }, (_, index) => index);
const keyOf = (value: number) => KEYS[value % KEYS.length];

const echoLater = process({
  store: store<number>({ name: 'echoes' }),
  async onRecord(value: number, { state, timers }) {
    state.at(await value).set(value);
    timers.after(value, '2s');
  },
  async onTimer({ id }, { state }) {
    const value = state.at(await id).get();
    state.at(id).delete();
    return [value!];
  },
});

it(
  'releases each held record once and in order, through crashes, pauses and rebalances',
  { timeout: 120_000 },
  async () => {
    const holding = compose(
      delay<string, number>('3s', { name: 'delayed' }),
      keyBy((value) => `new ${keyOf(value)}`, { name: 'rekeyed' }),
      echoLater,
      bufferTime('1s', { name: 'buffers' }),
      flatMap((buffer) => buffer),
    );
    await simulate(through(holding), {
      seeds: 10,
      runFor: '1m',
      input: ({ send }) => values.forEach((value) => send(input, { key: keyOf(value), value })),
      check({ read }) {
        for (const key of KEYS) {
          const released = read(output).flatMap((record) => (record.key === `new ${key}` ? [record.value] : []));
          expect(released).toEqual(values.filter((value) => keyOf(value) === key));
        }
      },
    });
  },
);
