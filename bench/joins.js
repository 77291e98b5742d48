// CPU time per record of each kind of join, with few and with many keys. It needs no broker: `npm run build`, then
// `node bench/joins.js [KIND...]`. The figures include the embedded log's own work.
import * as rx from 'rxactly';
import { testApp } from 'rxactly/testing';

const RECORDS = 200_000;
const PARTITIONS = 4;
const [a, b, out] = ['a', 'b', 'out'].map((name) => rx.topic(name, { key: rx.text(), value: rx.nullable(rx.json()) }));
const pair = (left, right) => [left?.id ?? null, right?.id ?? null];
const on = ({ of }) => of;
const tables = (table) => [table(a, { name: 'a' }), table(b, { name: 'b' })];
/** Each side then holds about one record per key. */
const window = (keys) => ({ name: 'joined', within: keys / 2, grace: 0 });

const kinds = {
  table: ({ from, table }) => from(a).pipe(rx.join(table(b, { name: 'b' }), pair)),
  rekeyed: ({ from, table }) => from(a).pipe(rx.keyBy(on, { name: 'of' }), rx.join(table(b, { name: 'b' }), pair)),
  global: ({ from, globalTable }) => from(a).pipe(rx.join(globalTable(b), pair, { on })),
  streams: ({ from }, keys) => from(a).pipe(rx.join(from(b), pair, window(keys))),
  outer: ({ from }, keys) => from(a).pipe(rx.outerJoin(from(b), pair, window(keys))),
  tables({ table }) {
    const [left, right] = tables(table);
    return left.join(right, pair, { name: 'joined' }).toStream();
  },
  foreign({ table }) {
    const [left, right] = tables(table);
    return left.join(right, pair, { name: 'joined', on }).toStream();
  },
  regroup: ({ table }) =>
    table(a, { name: 'a' })
      .regroup({ name: 'counts', by: on, seed: 0, add: (count) => count + 1, subtract: (count) => count - 1 })
      .toStream(),
};

async function measure(kind, keys) {
  const build = (builder) => kinds[kind](builder, keys).pipe(rx.to(out));
  // The test app writes only while it runs, so an idle topology stands in while the backlog is written.
  const idle = rx.topology('idle', ({ from }) => from({ ...out, name: 'idle' }));
  const app = await testApp(idle, { partitions: PARTITIONS });
  let seed = 1;
  const key = () => `key-${(seed = (seed * 48271) % 0x7fffffff) % keys}`;
  const topics = kind === 'regroup' ? [a] : [a, b];
  for (let first = 0; first < RECORDS; first += 10_000) {
    for (const [side, topic] of topics.entries()) {
      const ids = Array.from({ length: 10_000 / topics.length }, (_, index) => first + index * topics.length + side);
      await app.send(
        topic,
        ids.map((id) => ({ key: key(), value: { id, of: key() }, timestamp: id })),
      );
    }
  }
  const before = process.cpuUsage();
  await app.restart(rx.topology('bench', build));
  await app.advance('10s');
  const { user, system } = process.cpuUsage(before);
  await app.stop();
  return { kind, keys, outputs: app.read(out).length, microsPerRecord: Number(((user + system) / RECORDS).toFixed(1)) };
}

for (const kind of process.argv.length > 2 ? process.argv.slice(2) : Object.keys(kinds)) {
  for (const keys of [100, 100_000]) console.log(JSON.stringify(await measure(kind, keys)));
}
