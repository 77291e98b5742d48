import { startApp } from '@rxactly/core/app/start-app';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import { sleep } from '@rxactly/core/time/clock';
import { VirtualClock } from '@rxactly/core/time/virtual-clock';
import { type App, mapAsync, type Topology } from 'rxactly';
import { expect, test } from 'vitest';
import { counting, type Entry, ledger, type Step } from './ledger';

function sceneWith(partitions: number) {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster({ clock });
  cluster.createTopic({ name: 'ledger-in', partitions });
  cluster.createTopic({ name: 'ledger-out', partitions: 1 });
  const warnings: string[] = [];
  const logger = {
    warn: (message: string) => warnings.push(message),
    error: (message: string) => warnings.push(message),
  };
  let [apps, sent] = [0, 0];
  return {
    clock,
    warnings,
    start: (topology: Topology) =>
      clock.run(
        startApp(
          topology,
          { logger },
          { log: cluster.client(), clock, id: `${apps++}`, openDisk: async () => memoryDisk() },
        ),
      ),
    /** Under one key per partition. */
    send(partition: number) {
      const [key, value] = [`${partition}`, JSON.stringify({ id: sent++ })].map((text) => Buffer.from(text));
      cluster.append({ topic: 'ledger-in', partition }, [{ key, value, timestamp: clock.now() }]);
    },
    read: () =>
      cluster.read({ topic: 'ledger-out', partition: 0 }).map(({ value }) => JSON.parse(String(value)) as Entry),
  };
}

const runningIn = (app: App) => app.status().tasks.flatMap(({ phase, id }) => (phase === 'running' ? [id] : []));

test('a six-minute handler causes no eviction, holds up no other partition and no rebalance, and counts once', async () => {
  const { clock, start, send, read, warnings } = sceneWith(2);
  const slow: Step = mapAsync(async (entry: Entry, { signal }) => {
    if (entry.id === 0) await sleep(clock, 360_000, signal);
    return entry;
  });
  const topology = ledger('ledger', slow, counting());
  const a = await start(topology);
  send(0);
  send(1);
  await clock.advance('1m');
  expect(read()).toEqual([{ id: 1, n: 1 }]);

  const b = await start(topology);
  send(1);
  await clock.advance('1m');
  expect([a, b].map((app) => runningIn(app).length)).toEqual([1, 1]);
  expect(read()).toHaveLength(2);

  await clock.advance('10m');
  expect(read()).toEqual([
    { id: 1, n: 1 },
    { id: 2, n: 2 },
    { id: 0, n: 1 },
  ]);
  expect([a, b].map((app) => app.status().recoveries)).toEqual([0, 0]);
  expect(warnings.filter((message) => !message.includes('has not finished offset 0'))).toEqual([]);
});

test(
  '100 members settle on 1,000 partitions, and when one leaves only its tasks move',
  { timeout: 120_000 },
  async () => {
    const { clock, start, send, read, warnings } = sceneWith(1000);
    const topology = ledger('ledger', counting());
    const sendToAll = () => Array.from({ length: 1000 }, (_, partition) => send(partition));
    sendToAll();
    const apps = await Promise.all(Array.from({ length: 100 }, () => start(topology)));
    await clock.advance('10s');
    const [, ...before] = apps.map(runningIn);
    expect(apps.map((app) => runningIn(app).length)).toEqual(Array(100).fill(10));

    await clock.run(apps.shift()!.stop());
    sendToAll();
    await clock.advance('10s');
    expect(apps.map(runningIn)).toEqual(before.map((ids) => expect.arrayContaining(ids)));
    expect(new Set(apps.map((app) => runningIn(app).length))).toEqual(new Set([10, 11]));
    expect(read().sort((a, b) => a.id - b.id)).toEqual(
      Array.from({ length: 2000 }, (_, id) => ({ id, n: id < 1000 ? 1 : 2 })),
    );
    expect(warnings).toEqual([]);
  },
);
