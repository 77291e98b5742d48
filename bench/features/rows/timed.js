import * as rx from 'rxactly';
import { RECORDS_PER_KEY } from '../inputs.js';
import { pipeline } from '../pipeline.js';
import { add, sumOf } from './durable.js';

const { map, store, windowed } = rx;
const name = 'state';
const WAIT_MS = 10;

/** What wall time drops differs from run to run, but the last record of each key comes out. */
const ifLast = ({ id, cents }, count) => (id >= count - count / RECORDS_PER_KEY ? cents : 0);
const lastOfEach = { weigh: ifLast, model: (payment, _, count) => ifLast(payment, count) };

/** The newest timer of each key gives its total. */
const timerOf = (time, wait) =>
  rx.process({
    ...{ time, store: store({ name }) },
    onRecord(payment, { state, timers }) {
      state.set(add(state.get() ?? { cents: 0 }, payment));
      timers.after('flush', wait);
    },
    onTimer(_, { state }) {
      const total = state.get();
      state.delete();
      return [total];
    },
  });

/** A key's records are a tenth of the input apart, so windows grow with the input and hold as many of them. */
function windows(kindOf, options) {
  const fold = { name, grace: 0, seed: { cents: 0 }, reduce: (_, { cents }) => ({ cents }), ...options };
  return (_, count) => [windowed(kindOf(count / RECORDS_PER_KEY), fold), map(({ value }) => value)];
}

export const timed = [
  pipeline('delay', { size: 10_000, steps: () => [rx.delay(WAIT_MS, { name })] }),
  pipeline('debounceTime', { ...lastOfEach, size: 10_000, steps: () => [rx.debounceTime(WAIT_MS, { name })] }),
  pipeline('throttleTime', {
    ...{ ...lastOfEach, size: 10_000 },
    steps: () => [rx.throttleTime(WAIT_MS, { name, trailing: true })],
  }),
  pipeline('bufferTime', { size: 10_000, steps: () => [rx.bufferTime(WAIT_MS, { name }), map(sumOf)] }),
  pipeline('process, a wall timer per record', { size: 10_000, steps: () => [timerOf('wall', WAIT_MS)] }),
  pipeline('process, an event timer per record', { size: 10_000, steps: () => [timerOf('event', 0)] }),
  pipeline('windowed, tumbling', { steps: windows((gap) => rx.tumbling(3 * gap)) }),
  pipeline('windowed, hopping, three each', {
    ...{ size: 10_000, steps: windows((gap) => rx.hopping(3 * gap, { every: gap })) },
    model: ({ cents }) => 3 * cents,
  }),
  pipeline('windowed, calendar', { steps: windows(() => rx.calendar('day', { timeZone: 'Europe/Berlin' })) }),
  pipeline('windowed, session', { steps: windows((gap) => rx.session(2 * gap), { merge: (_, later) => later }) }),
  pipeline('windowed, sliding', { size: 10_000, steps: windows((gap) => rx.sliding(gap / 2)) }),
];
