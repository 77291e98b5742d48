import {
  compose,
  filter,
  flatMap,
  hopping,
  map,
  scan,
  session,
  setTimestamp,
  sliding,
  tumbling,
  windowed,
} from 'rxactly';
import { choice, millis, show } from '../fields.js';

// Kafka Streams drops these by itself. In rxactly, a missing key is an error, and a null is a value.
const hasKey = filter((_, { key }) => key !== null);
const hasBoth = filter((value, { key }) => key !== null && value !== null);

const append = (all, value) => all + show(value);

/** `suppress` is `final`, and `retention` has no meaning: a window stays for just as long as it is open. */
const optionsOf = (scenario) => ({
  name: 'windows',
  grace: millis(scenario, 'grace', 0),
  emit: choice(scenario, 'emit', ['updates', 'final', 'suppress']) === 'updates' ? 'updates' : 'final',
  seed: '',
  reduce: append,
});

/** Spells out `replaces` as Kafka Streams' tombstones, which it leaves out for a session of one instant. */
const withTombstones = compose(
  flatMap(({ replaces = [], ...result }) => [
    ...(result.start === result.end ? [] : replaces.map((old) => ({ ...old, value: null }))),
    result,
  ]),
  setTimestamp(({ end }) => end),
);

const op = (stepsOf) => ({ build: (scenario, { a }, from) => from(a).pipe(...stepsOf(scenario)) });

export const windowOps = {
  aggregate: op(() => [
    hasBoth,
    // An output of scan has the timestamp of its input, and not the latest of its key.
    scan(
      ({ all, time }, value, { timestamp }) => ({ all: append(all, value), time: Math.max(time, timestamp) }),
      { all: '', time: 0 },
      { name: 'all' },
    ),
    setTimestamp(({ time }) => time),
    map(({ all }) => all),
  ]),
  tumbling: op((scenario) => [hasKey, windowed(tumbling(millis(scenario, 'size')), optionsOf(scenario))]),
  hopping: op((scenario) => [
    hasKey,
    windowed(hopping(millis(scenario, 'size'), { every: millis(scenario, 'advance') }), optionsOf(scenario)),
  ]),
  sliding: op((scenario) => [hasBoth, windowed(sliding(millis(scenario, 'size')), optionsOf(scenario))]),
  session: op((scenario) => [
    hasKey,
    windowed(session(millis(scenario, 'gap')), { ...optionsOf(scenario), merge: (earlier, later) => earlier + later }),
    withTombstones,
  ]),
};
