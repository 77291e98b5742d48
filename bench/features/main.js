// What each feature costs, on a small input and on one ten times larger. docs/benchmarks.md has the method and options.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { connect } from 'rxactly';
import { INPUT_PREFIX, load } from './inputs.js';
import { rows } from './rows/index.js';
import { ADDRESSES, openServers } from './servers.js';
import { heading, lineFor } from './table.js';
import { openTopics } from './topics.js';

const PATIENCE_MS = 300_000;
const RUN_PREFIX = `rxactly-bench-${Date.now()}.`;

const { values: options, positionals: filters } = parseArgs({
  allowPositionals: true,
  options: {
    ...Object.fromEntries([...ADDRESSES, 'scale', 'rounds'].map((name) => [name, { type: 'string' }])),
    'keep-inputs': { type: 'boolean' },
  },
});
const scale = Number(options.scale ?? 1);
if (!(scale > 0 && Number(options.rounds ?? 1) >= 1)) throw new Error('--scale and --rounds take positive numbers.');
const chosen = rows.filter(({ name }) => filters.length === 0 || filters.some((filter) => name.includes(filter)));
if (chosen.length === 0) throw new Error(`No row has such a name. There are:\n${rows.map((r) => r.name).join('\n')}`);

const { servers, stop } = await openServers(new Set(chosen.flatMap(({ needs }) => needs ?? [])), options);
const topics = await openTopics(servers.kafka);
const client = await connect({ kafka: servers.kafka });
const countsOf = ({ size }) => [1, 10].map((times) => times * Math.ceil(size * scale));
let runs = 0;

async function measure(row) {
  const [counts, prefix] = [countsOf(row), `${RUN_PREFIX}${runs++}-`];
  for (const source of row.inputs ?? [])
    for (const count of counts) await load(source, count, { client, topics, servers });
  const stateDir = await mkdtemp(join(tmpdir(), 'rxactly-bench-'));
  const child = fork(join(import.meta.dirname, 'child.js'), { timeout: PATIENCE_MS });
  let results;
  child.on('message', (message) => (results = message)).send({ name: row.name, prefix, servers, stateDir, counts });
  await once(child, 'close');
  await Promise.all([topics.removeAll(prefix), rm(stateDir, { recursive: true })]);
  return results;
}

/** Rows that are compared take turns, so that a slow spell of the machine hits them alike. */
async function report(group, rounds) {
  const results = group.map(() => []);
  for (let round = 0; round < rounds; round++)
    for (const [index, row] of group.entries()) results[index].push(await measure(row));
  for (const [index, row] of group.entries()) {
    if (results[index].every(Boolean)) console.log(lineFor(row, countsOf(row), results[index]));
    else {
      console.error(`Row "${row.name}" failed.`);
      process.exitCode = 1;
    }
  }
}

try {
  const runnable = chosen.filter(({ needs }) => !needs || servers[needs]);
  if (runnable.length < chosen.length) console.error('The TLS rows are left out, as --tls-brokers is not given.');
  console.log(heading);
  const compared = runnable.filter(({ rounds }) => rounds);
  await report(compared, Number(options.rounds ?? compared[0]?.rounds));
  for (const row of runnable) if (!row.rounds) await report([row], Number(options.rounds ?? 1));
} finally {
  await client.stop();
  if (!options['keep-inputs']) await topics.removeAll(INPUT_PREFIX);
  await topics.close();
  await stop();
}
