import assert from 'node:assert/strict';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { run } from 'rxactly';
import { centsOf, input, keyOf, newKeys, tinyOf } from '../inputs.js';
import { pipeline } from '../pipeline.js';
import { stopwatch } from '../stopwatch.js';
import { totals } from './durable.js';

const PAGE = 100;
const widelySpread = input('new-keys-500', { make: tinyOf, keys: newKeys.keys, partitions: 500 });
const building = { ...totals, input: newKeys, model: ({ cents }) => cents };

/** A row that builds an entry per record, and then measures something else. */
function afterBuilding(name, per, size, measure, input = newKeys) {
  const row = pipeline(name, { ...building, size, input });
  return { ...row, per, measure: (rig, count) => row.measure(rig, count, (built) => measure(built, count, rig)) };
}

function sumOfAll(count) {
  let sum = 0;
  for (let id = 0; id < count; id++) sum += centsOf(id);
  return sum;
}

function readEach({ app }, count) {
  const [entries, keys] = [app.store('state'), Array.from({ length: count }, (_, id) => keyOf(id))];
  const stop = stopwatch();
  const sum = keys.reduce((total, key) => total + entries.get(key).cents, 0);
  const time = stop();
  assert.equal(sum, sumOfAll(count));
  return time;
}

function readPages({ app }, count) {
  const stop = stopwatch();
  let sum = 0;
  for (let from, page; (page = app.store('state').range({ from, limit: PAGE })).length > 0;) {
    for (const { value } of page) sum += value.cents;
    from = `${page.at(-1).key}\0`;
  }
  const time = stop();
  assert.equal(sum, sumOfAll(count));
  return time;
}

async function restore({ app: builder, topology }, count, { servers, stateDir }) {
  await builder.stop();
  const stop = stopwatch();
  const app = await run(topology, { kafka: servers.kafka, stateDir: join(stateDir, 'empty') });
  await app.ready;
  const time = stop();
  readPages({ app }, count);
  await app.stop();
  return time;
}

async function idle({ app }, ms) {
  await sleep(200);
  const stop = stopwatch();
  await sleep(ms);
  const time = stop();
  assert.equal(app.status().state, 'running');
  return time;
}

export const state = [
  pipeline('state: building, a new key per record', { ...building, size: 100_000 }),
  afterBuilding('state: restoring it into an empty folder', 'entry', 100_000, restore),
  pipeline('state: building ten million keys', { ...building, size: 1_000_000 }),
  afterBuilding('store.get', 'entry', 20_000, readEach),
  afterBuilding('store.range, in pages of 100', 'entry', 20_000, readPages),
  afterBuilding('store.get, 500 partitions', 'entry', 5000, readEach, widelySpread),
  afterBuilding('an idle app', 'ms', 500, idle),
  afterBuilding('an idle app, 500 partitions', 'ms', 500, idle, widelySpread),
];
