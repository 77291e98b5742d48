import { filter, join, leftJoin, outerJoin } from 'rxactly';
import { choice, millis, show } from '../fields.js';

const pair = (left, right) => `${show(left)}|${show(right)}`;
const initial = (value) => [...value][0] ?? null;
const JOINS = { inner: 'join', left: 'leftJoin', outer: 'outerJoin' };
const joinOf = (scenario, types = ['inner', 'left', 'outer']) => JOINS[choice(scenario, 'type', types)];
const streamJoins = { join, leftJoin, outerJoin };

/** Kafka Streams drops a row with no key by itself. In rxactly that is an error. */
const op = (streamOf) => ({
  build(scenario, topics, from, { table }) {
    const tableOf = (name) => table(from(topics[name]).pipe(filter((_, { key }) => key !== null)), { name });
    return streamOf(scenario, (name) => from(topics[name]), tableOf);
  },
});

export const joinOps = {
  'stream-stream-join': op((scenario, stream) => {
    const [before, after] = [millis(scenario, 'before'), millis(scenario, 'after')];
    const options = { name: 'joined', before, after, grace: millis(scenario, 'grace', 0) };
    return stream('a').pipe(streamJoins[joinOf(scenario)](stream('b'), pair, options));
  }),
  'stream-table-join': op((scenario, stream, table) =>
    stream('a').pipe(streamJoins[joinOf(scenario, ['inner', 'left'])](table('b'), pair)),
  ),
  'table-table-join': op((scenario, _, table) => {
    const left = table('a');
    return left[joinOf(scenario)](table('b'), pair, { name: 'joined' }).toStream();
  }),
  'foreign-key-join': op((scenario, _, table) => {
    const left = table('a');
    return left[joinOf(scenario, ['inner', 'left'])](table('b'), pair, { name: 'joined', on: initial }).toStream();
  }),
  'table-aggregate': op((scenario, _, table) =>
    table('a')
      .regroup({
        name: 'groups',
        by: initial,
        seed: '',
        add: (all, value) => `${all}+${value}`,
        subtract: (all, value) => `${all}-${value}`,
      })
      .toStream(),
  ),
};
