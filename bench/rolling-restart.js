// The worst delay of a record while three named instances of app.js (dedupe) restart in turn under load.
//
//   npm run build && node bench/rolling-restart.js HOST:PORT [RECORDS_PER_SECOND]
//
// `bench/judge/judge broker` starts a broker and prints its address.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { connect, json, text, topic } from 'rxactly';

const [brokers, rate = 1000] = [process.argv[2]?.split(','), process.argv[3] && Number(process.argv[3])];
if (!brokers || !(rate > 0)) throw new Error('Usage: node bench/rolling-restart.js HOST:PORT [RECORDS_PER_SECOND]');

const [PARTITIONS, ACCOUNTS, SETTLE_MS, PATIENCE_MS] = [8, 10_000, 3000, 60_000];
const NAMES = ['a', 'b', 'c'];
const app = `rolling-restart-${Date.now()}`;
const [payments, totals] = ['in', 'out'].map((end) => topic(`${app}-${end}`, { key: text(), value: json() }));
const stateDir = mkdtempSync(join(tmpdir(), 'rxactly-bench-'));
const running = new Map();
process.on('exit', () => {
  for (const child of running.values()) child.kill('SIGKILL');
  rmSync(stateDir, { recursive: true, force: true, maxRetries: 10 });
});

function start(name) {
  const env = {
    ...process.env,
    ...{ WORKLOAD: 'dedupe', BROKERS: brokers.join(), APP_ID: app, INSTANCE: name, STATE_DIR: stateDir },
    ...{ INPUT: payments.name, OUTPUT: totals.name },
  };
  running.set(name, spawn(process.execPath, [join(import.meta.dirname, 'app.js')], { env, stdio: 'inherit' }));
}

async function stop(name) {
  const child = running.get(name);
  if (!child.kill('SIGTERM')) throw new Error(`Instance ${name} had exited by itself.`);
  await once(child, 'exit');
}

async function until(what, isSo) {
  for (const deadline = Date.now() + PATIENCE_MS; !(await isSo()); await sleep(20))
    if (Date.now() > deadline) throw new Error(`Waited in vain until ${what}.`);
}

const kafka = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING });
const admin = kafka.admin();
await admin.connect();
await admin.createTopics({
  topics: [payments, totals].map(({ name }) => ({ topic: name, numPartitions: PARTITIONS })),
});
const client = await connect({ kafka: { brokers } });

/** By id, when each payment that has not come out yet was sent. */
const pending = new Map();
let [sent, worstMs, isLoading] = [0, 0, true];
client.observe(totals).subscribe(({ value: { id, n } }) => {
  if (!pending.has(id) || n !== Math.floor(id / ACCOUNTS) + 1) throw new Error(`Payment ${id} did not count once.`);
  worstMs = Math.max(worstMs, performance.now() - pending.get(id));
  pending.delete(id);
});

async function load() {
  for (const began = performance.now(); isLoading; await sleep(10)) {
    const messages = [];
    for (; sent < ((performance.now() - began) * rate) / 1000; sent++) {
      pending.set(sent, performance.now());
      messages.push({ key: `acct-${sent % ACCOUNTS}`, value: { id: sent, cents: 100 } });
    }
    await client.send(payments, messages);
  }
}

function caughtUp(upTo = sent) {
  return until('the output caught up', () => (pending.keys().next().value ?? Infinity) >= upTo);
}

async function isSpreadEvenly() {
  const [{ state, members }] = (await admin.describeGroups([app])).groups;
  if (state !== 'Stable' || members.length < NAMES.length) return false;
  const counts = members.map(
    ({ memberAssignment }) =>
      kafkajs.AssignerProtocol.MemberAssignment.decode(memberAssignment).assignment[payments.name]?.length ?? 0,
  );
  return counts.reduce((a, b) => a + b) === PARTITIONS && Math.max(...counts) - Math.min(...counts) <= 1;
}

/** The worst delay of what is sent during the action, and until the group has recovered from it. */
async function worstDelayOf(action) {
  worstMs = 0;
  await action();
  await sleep(SETTLE_MS);
  await caughtUp();
  return Math.round(worstMs);
}

NAMES.forEach(start);
await until('all instances had their share', isSpreadEvenly);
await admin.disconnect();
const loading = load();
await worstDelayOf(() => {});
const undisturbedMs = await worstDelayOf(() => {});
const restartsMs = [];
for (const name of NAMES) restartsMs.push(await worstDelayOf(() => stop(name).then(() => start(name))));

isLoading = false;
await loading;
await caughtUp();
await Promise.all([...NAMES.map(stop), client.stop()]);
console.log(JSON.stringify({ worstDelayMs: Math.max(...restartsMs), restartsMs, undisturbedMs, rate, records: sent }));
