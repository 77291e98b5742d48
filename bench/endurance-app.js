// One instance of the app that endurance.js drives. It reports what it holds, and breaks its own connections on demand.
import { readdirSync, statSync } from 'node:fs';
import { connect } from 'node:net';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { dedupe, delay, json, keyBy, mapAsync, run, scan, text, to, topic, topology } from 'rxactly';

const { name, brokers, instance, stateDir } = JSON.parse(process.argv[2]);
const [payments, totals] = ['in', 'out'].map((end) => topic(`${name}-${end}`, { key: text(), value: json() }));

// Each step holds something that has to be let go again: ids, timers, calls, repartitioned records and changed keys.
const ledger = topology(name, ({ from }) =>
  from(payments).pipe(
    dedupe({ name: 'seen', id: ({ id }) => id, within: '10s' }),
    delay(100, { name: 'held' }),
    keyBy(({ merchant }) => merchant, { name: 'by-merchant' }),
    mapAsync((payment) => setImmediate(payment), { concurrency: 256 }),
    scan(({ n }, { id }) => ({ id, n: n + 1 }), { id: 0, n: 0 }, { name: 'counts' }),
    to(totals),
  ),
);

const sockets = new Set();
function socketFactory({ host, port, onConnect }) {
  const socket = connect(port, host, onConnect).on('close', () => sockets.delete(socket));
  sockets.add(socket);
  return socket;
}

const app = await run(ledger, {
  ...{ instance, stateDir, kafka: { brokers, socketFactory }, handleSignals: true },
  // Small, so that it is full and the disk is at work early in the run.
  cacheBytes: 4 << 20,
  logger: { warn: () => {}, error: console.error },
});

const orders = {
  cut: () => sockets.forEach((socket) => socket.destroy()),
  // Requests still reach the broker, but no answer is read.
  deafen: () => sockets.forEach((socket) => socket.pause()),
  measure() {
    globalThis.gc();
    const { heapUsed, external, rss } = process.memoryUsage();
    const sizeOf = (file) => statSync(join(stateDir, file), { throwIfNoEntry: false })?.size ?? 0;
    const disk = readdirSync(stateDir, { recursive: true }).reduce((sum, file) => sum + sizeOf(file), 0);
    const [heapMiB, buffersMiB, residentMiB, diskMiB] = [heapUsed, external, rss, disk].map((bytes) => bytes / 2 ** 20);
    const [files, handles] = [readdirSync('/dev/fd').length, process.getActiveResourcesInfo().length];
    process.send({ heapMiB, buffersMiB, residentMiB, diskMiB, files, handles, recoveries: app.status().recoveries });
  },
};
process.on('message', (order) => orders[order]()).on('disconnect', () => process.exit(1));
process.channel.unref();
process.send('started');
