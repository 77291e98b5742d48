// Whether memory, handles and disk stay flat under load and faults, and each record still counts once.
//
//   npm run build && node bench/endurance.js HOST:PORT [MINUTES] [RECORDS_PER_SECOND]
//
// `bench/judge/judge broker` starts a broker and prints its address. Of three instances, two live through the whole run
// and are measured, while the third is killed and restarted. It exits with 1 if a figure grows or a record is wrong.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { connect, json, text, topic } from 'rxactly';

const brokers = process.argv[2]?.split(',');
const [minutes = 30, rate = 5000] = process.argv.slice(3).map(Number);
if (!brokers || !(minutes >= 2) || !(rate > 0))
  throw new Error('Usage: node bench/endurance.js HOST:PORT [MINUTES, at least 2] [RECORDS_PER_SECOND]');

const [PARTITIONS, ACCOUNTS, MERCHANTS, PAST_THE_SESSION_MS, PATIENCE_MS] = [6, 50_000, 20_000, 10_000, 120_000];
/** A figure is flat if its peak in the last third is within a tenth, plus this, of its peak before. */
const SLACK = { heapMiB: 2, buffersMiB: 16, residentMiB: 32, diskMiB: 4, files: 4, handles: 8, unpurged: 20 * rate };
const name = `endurance-${Date.now()}`;
const [payments, totals] = ['in', 'out'].map((end) => topic(`${name}-${end}`, { key: text(), value: json() }));
const folder = mkdtempSync(join(tmpdir(), 'rxactly-endurance-'));
const running = new Map();
process.on('exit', () => {
  for (const child of running.values()) child.kill('SIGKILL');
  rmSync(folder, { recursive: true, force: true, maxRetries: 10 });
});
for (const signal of ['SIGINT', 'SIGTERM']) process.on(signal, () => process.exit(1));

async function start(instance) {
  const setting = JSON.stringify({ name, brokers, instance, stateDir: join(folder, instance) });
  const child = fork(join(import.meta.dirname, 'endurance-app.js'), [setting], { execArgv: ['--expose-gc'] });
  running.set(instance, child);
  child.on('exit', (code, signal) => {
    if (running.get(instance) === child) throw new Error(`Instance ${instance} ended by itself: ${signal ?? code}.`);
  });
  await once(child, 'message');
}

async function stop(instance, signal) {
  const child = running.get(instance);
  running.delete(instance);
  child.kill(signal);
  await once(child, 'exit');
}

async function freeze(instance) {
  running.get(instance).kill('SIGSTOP');
  await sleep(PAST_THE_SESSION_MS);
  running.get(instance).kill('SIGCONT');
}

const cut = (instance) => running.get(instance).send('cut');
const restart = (signal, downMs) => stop('c', signal).then(() => sleep(downMs, 'c').then(start));
const FAULTS = [
  () => freeze('a'),
  () => cut('b'),
  () => restart('SIGKILL', 0),
  () => running.get('a').send('deafen'),
  () => freeze('b'),
  () => cut('a'),
  () => restart('SIGKILL', PAST_THE_SESSION_MS),
  () => running.get('b').send('deafen'),
  () => restart('SIGTERM', 0),
];

const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING, connectionTimeout: 10_000 }).admin();
await admin.connect();
await admin.createTopics({
  topics: [payments, totals].map(({ name }) => ({ topic: name, numPartitions: PARTITIONS })),
});
const client = await connect({ kafka: { brokers } });

const [pending, counts, samples] = [new Set(), new Map(), []];
let [sent, faults] = [0, 0];
client.observe(totals).subscribe(({ key, value: { id, n } }) => {
  if (!pending.delete(id) || n !== (counts.get(key) ?? 0) + 1) throw new Error(`Payment ${id} did not count once.`);
  counts.set(key, n);
});
await Promise.all(['a', 'b', 'c'].map(start));
const began = performance.now();
const progress = () => (performance.now() - began) / (minutes * 60_000);

async function load() {
  for (; progress() < 1; await sleep(50)) {
    const messages = [];
    for (; sent < progress() * minutes * 60 * rate; sent++) {
      const message = { key: `acct-${sent % ACCOUNTS}`, value: { id: sent, merchant: `shop-${sent % MERCHANTS}` } };
      pending.add(sent);
      messages.push(...(sent % 10 === 0 ? [message, message] : [message]));
    }
    await client.send(payments, messages);
  }
}

/** Faults and samples take turns, so that no frozen instance is asked. */
async function disturbAndMeasure() {
  while (progress() < 1) {
    await FAULTS[faults++ % FAULTS.length]();
    await sleep(6000);
    const offsets = await admin.fetchTopicOffsets(`${name}.by-merchant.repartition`);
    const unpurged = offsets.reduce((sum, { low, high }) => sum + (high - low), 0);
    const [a, b] = await Promise.all(
      ['a', 'b'].map(async (instance) => {
        running.get(instance).send('measure');
        return (await once(running.get(instance), 'message'))[0];
      }),
    );
    const figures = Object.keys(a).map((figure) => [figure, Math.round(10 * Math.max(a[figure], b[figure])) / 10]);
    samples.push({ progress: progress(), ...Object.fromEntries(figures), unpurged });
    console.log(JSON.stringify({ ...samples.at(-1), progress: progress().toFixed(2), behind: pending.size }));
  }
}

await Promise.all([load(), disturbAndMeasure()]);
for (const deadline = Date.now() + PATIENCE_MS; pending.size > 0; await sleep(100))
  if (Date.now() > deadline) throw new Error(`${pending.size} payments never came out.`);
await Promise.all([...running.keys()].map((instance) => stop(instance, 'SIGTERM')));
await client.stop();
const topics = (await admin.listTopics()).filter((topic) => topic.startsWith(name));
await admin.deleteTopics({ topics }).finally(() => admin.disconnect());

const verdicts = Object.entries(SLACK).map(([figure, slack]) => {
  const [first, second, last] = [0, 1, 2].map((third) =>
    Math.max(...samples.filter((one) => Math.min(Math.floor(3 * one.progress), 2) === third).map((one) => one[figure])),
  );
  return { figure, first, second, last, isFlat: last <= 1.1 * Math.max(first, second) + slack };
});
console.log(`${sent} records counted once through ${faults} faults in ${minutes} minutes. Peaks per third of the run:`);
console.table(verdicts);
process.exitCode = verdicts.every(({ isFlat }) => isFlat) ? 0 : 1;
