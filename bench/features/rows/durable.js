import * as rx from 'rxactly';
import { input, RECORDS_PER_KEY } from '../inputs.js';
import { pipeline } from '../pipeline.js';

const { count, dedupe, keyBy, map, scan, store } = rx;
const name = 'state';
const hotKey = input('hot-key', { keys: () => 1 });

export const sumOf = (payments) => ({ cents: payments.reduce((sum, { cents }) => sum + cents, 0) });
export const add = (total, { cents }) => ({ cents: total.cents + cents });
const runningTotal = ({ cents }, own) => (own.total = (own.total ?? 0) + cents);
const turnOf = (own) => (own.turn = (own.turn ?? 0) + 1);
export const totals = { steps: () => [scan(add, { cents: 0 }, { name })], model: runningTotal };
export const counts = { steps: () => [count({ name })], model: (_, own) => turnOf(own), weigh: (turn) => turn };

function onRecord(payment, { state }) {
  const total = add(state.get() ?? { cents: 0 }, payment);
  state.set(total);
  return [total];
}
const processed = (options) => ({
  steps: () => [rx.process({ store: store({ name }), onRecord, ...options })],
  model: runningTotal,
});

const subkeys = {
  steps: () => [
    rx.process({
      store: store({ name }),
      onRecord({ id, cents }, { state }) {
        const [last] = state.range({ reverse: true, limit: 1 });
        state.at(id).set(cents);
        return [{ cents: cents + (last?.value ?? 0) }];
      },
    }),
  ],
  model: ({ cents }, own) => (own.last ?? 0) + (own.last = cents),
};

function firstOfEach(idOf) {
  return (payment, own) => ((own.seen ??= new Set()).size < own.seen.add(idOf(payment)).size ? payment.cents : 0);
}
const lastDigit = ({ cents }) => cents % 10;
const isVoid = ({ status }) => status === 'void';

export const durable = [
  pipeline('scan', totals),
  pipeline('scan, one hot key', { ...totals, input: hotKey }),
  pipeline('count', counts),
  pipeline('keyBy, count', {
    ...counts,
    steps: () => [keyBy(({ account }) => `${account}!`, { name: 'by' }), count({ name })],
  }),
  pipeline('distinctUntilChanged', { steps: () => [rx.distinctUntilChanged({ name })] }),
  pipeline('pairwise', {
    steps: () => [rx.pairwise({ name }), map(([earlier]) => earlier)],
    model: ({ cents }, own) => [own.last ?? 0, (own.last = cents)][0],
  }),
  pipeline('bufferCount(5)', { steps: () => [rx.bufferCount(RECORDS_PER_KEY / 2, { name }), map(sumOf)] }),
  pipeline('bufferCount(1000), one hot key', {
    input: hotKey,
    steps: () => [rx.bufferCount(1000, { name }), map(sumOf)],
  }),
  pipeline('dedupe', { steps: () => [dedupe({ name, id: lastDigit, within: '1d' })], model: firstOfEach(lastDigit) }),
  pipeline('dedupe, ids expiring', { steps: () => [dedupe({ name, id: ({ id }) => id, within: '5s' })] }),
  pipeline('dedupe, one hot key', { input: hotKey, steps: () => [dedupe({ name, id: ({ id }) => id, within: '1d' })] }),
  pipeline('dedupe, across the topic', {
    steps: () => [dedupe({ name, id: ({ id }) => id, within: '1d', scope: 'topic' })],
  }),
  pipeline('dropStale', {
    steps: () => [rx.dropStale({ name, by: ({ cents }) => cents })],
    model: ({ cents }, own) => (cents > (own.newest ?? 0) ? (own.newest = cents) : 0),
  }),
  pipeline('stateMachine', {
    steps: () => [
      rx.stateMachine({
        ...{ name, initial: 'open', event: ({ status }) => status, illegal: rx.compose() },
        transitions: { open: { paid: 'open', void: 'held' }, held: { paid: 'open' } },
      }),
      map(({ value }) => value),
    ],
    model: (payment, own) => ([own.isHeld, (own.isHeld = isVoid(payment))].every(Boolean) ? 0 : payment.cents),
  }),
  pipeline('process', processed()),
  pipeline('process, async', processed({ onRecord: async (payment, context) => onRecord(payment, context) })),
  pipeline('process, async, one hot key', { ...processed({ concurrency: 32 }), input: hotKey }),
  pipeline('process, sub-keys and a range', { ...subkeys, size: 10_000 }),
  pipeline('process, sub-keys and a range, one hot key', { ...subkeys, size: 10_000, input: hotKey }),
];
