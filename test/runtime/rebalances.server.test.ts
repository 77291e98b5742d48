import { connect, type Socket } from 'node:net';
import { sharedBrokers } from '@rxactly/testing/servers';
import type { ISocketFactory } from 'kafkajs';
import { type App, compose, ConfigError, map, scan, tap } from 'rxactly';
import { describe, expect } from 'vitest';
import { counting, type Entry, ledger } from './ledger';
import { failureOf, partitionsOf, type Scene, testOn, until, untilShares } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));

/** The partitions whose state the app has had to bring up to date while they were its to process. */
function restoresOf(app: App) {
  const partitions = new Set<number>();
  app.state$.subscribe(() => {
    for (const { phase, partition } of app.status().tasks) if (phase === 'restoring') partitions.add(partition);
  });
  return partitions;
}

const STATE_BYTES_PER_KEY = 100_000;

/** Counts as `counting` does, with state that is far larger than its records. */
const heavyLedger = (name: string) =>
  ledger(
    name,
    compose(
      scan(
        ({ n, ballast }, { id }: Entry) => ({ id, n: n + 1, ballast }),
        { id: 0, n: 0, ballast: 'x'.repeat(STATE_BYTES_PER_KEY) },
        { name: 'counts' },
      ),
      map(({ id, n }) => ({ id, n })),
    ),
  );

/** Connections whose traffic can be counted, and which stop reading past a limit. */
function metered(scene: Scene, limit = Infinity) {
  const sockets: Socket[] = [];
  const socketFactory: ISocketFactory = ({ host, port, onConnect }) => {
    const socket = connect({ host, port }, onConnect);
    sockets.push(socket);
    return socket.on('data', () => socket.bytesRead > limit && socket.pause());
  };
  return {
    kafka: { ...scene.kafka, socketFactory },
    bytesRead: () => sockets.reduce((sum, { bytesRead }) => sum + bytesRead, 0),
    isHeldUp: () => sockets.some((socket) => socket.isPaused()),
    release() {
      limit = Infinity;
      for (const socket of sockets) socket.resume();
    },
  };
}

describe.concurrent('rebalances', () => {
  test('members come and go under load, and only the tasks that must move do', async ({ scene }) => {
    await scene.create(6);
    const stopLoad = scene.load();
    const topology = ledger(scene.name, counting());
    const a = await scene.run(topology);
    await untilShares([a], [6]);
    const restoredAgain = restoresOf(a);

    const b = await scene.run(topology);
    await untilShares([a, b], [3, 3]);
    const [ofA, ofB] = [a, b].map(partitionsOf);
    const c = await scene.run(topology);
    await untilShares([a, b, c], [2, 2, 2]);
    await scene.untilShares([2, 2, 2]);
    expect(ofA).toEqual(expect.arrayContaining(partitionsOf(a)));
    expect(ofB).toEqual(expect.arrayContaining(partitionsOf(b)));
    expect(restoredAgain).toEqual(new Set());

    const ofC = partitionsOf(c);
    await scene.untilDone();
    await b.stop();
    await untilShares([a, c], [3, 3]);
    expect(partitionsOf(c)).toEqual(expect.arrayContaining(ofC));
    await stopLoad();
    await scene.expectExactlyOnce();
    expect([a, c].map((app) => app.status().recoveries)).toEqual([0, 0]);
  });

  test('a task commits before it is handed over, so no record is processed twice', async ({ scene }) => {
    await scene.create(4);
    const stopLoad = scene.load();
    let calls = 0;
    const topology = ledger(
      scene.name,
      tap(() => calls++),
      counting(),
    );
    const a = await scene.run(topology);
    await scene.untilDone();
    const b = await scene.run(topology);
    await untilShares([a, b], [2, 2]);
    await a.stop();
    await stopLoad();
    await scene.expectExactlyOnce();
    expect(calls).toBe(scene.sent.length);
  });

  test('the old owner works on until the new one has caught up with the state', async ({ scene }) => {
    await scene.create(2);
    await scene.send(40);
    const a = await scene.run(heavyLedger(scene.name));
    await scene.untilDone();

    const line = metered(scene, 2 * STATE_BYTES_PER_KEY);
    const b = await scene.run(heavyLedger(scene.name), { kafka: line.kafka });
    await until(() => expect(line.isHeldUp()).toBe(true));
    await scene.send(40);
    await scene.untilDone();
    expect([a, b].map((app) => app.status().tasks.length)).toEqual([2, 0]);

    line.release();
    await untilShares([a, b], [1, 1]);
    await scene.send(40);
    await scene.expectExactlyOnce();
  });

  test('a standby follows the state, and takes over without reading it again', async ({ scene }) => {
    await scene.create(1);
    const a = await scene.run(heavyLedger(scene.name), { standbys: 1 });
    await a.ready;
    const line = metered(scene);
    const start = () => scene.run(heavyLedger(scene.name), { kafka: line.kafka, standbys: 1, instance: 'b' });
    const first = await start();
    await scene.untilShares([0, 1]);
    await scene.send(40);
    const stateBytes = 40 * STATE_BYTES_PER_KEY;
    await until(() => expect(line.bytesRead()).toBeGreaterThan(stateBytes));
    await first.stop();
    await first.done;

    const b = await start();
    await b.ready;
    expect(partitionsOf(b)).toEqual([]);
    await a.stop();
    await untilShares([b], [1]);
    expect(line.bytesRead()).toBeLessThan(1.5 * stateBytes);
    await scene.send(40);
    await scene.expectExactlyOnce();
  });

  test('the others learn the new address of a named instance that restarts', async ({ scene }) => {
    await scene.create(2);
    const topology = ledger(scene.name, counting());
    const a = await scene.run(topology, { instance: 'a', address: 'a:80' });
    const addresses = () => new Set([...'abcdefgh'].map((key) => a.store('counts').ownerOf(key).address));
    for (const address of ['before:80', 'after:80']) {
      const b = await scene.run(topology, { instance: 'b', address });
      await until(() => expect(addresses()).toEqual(new Set(['a:80', address])));
      await untilShares([a, b], [1, 1]);
      await b.stop();
    }
  });

  test('a named instance restarts with no rebalance', async ({ scene }) => {
    await scene.create(4);
    const stopLoad = scene.load();
    const topology = ledger(scene.name, counting());
    const names = ['leader', 'follower'];
    const apps: App[] = [];
    for (const instance of names) {
      apps.push(await scene.run(topology, { instance }));
      await apps.at(-1)!.ready;
    }
    await untilShares(apps, [2, 2]);
    await scene.untilShares([2, 2]);

    for (const [index, instance] of names.entries()) {
      const [partitions, { rebalances }] = [partitionsOf(apps[index]), apps[1 - index].status()];
      await apps[index].stop();
      apps[index] = await scene.run(topology, { instance });
      await scene.send(40, { partition: partitions[0] });
      await scene.untilDone();
      await until(() => expect(partitionsOf(apps[index])).toEqual(partitions));
      expect(apps[1 - index].status().rebalances).toBe(rebalances);
    }
    await stopLoad();
    await scene.expectExactlyOnce();
  });

  test('of two live instances with one name, one stops and says so', async ({ scene }) => {
    await scene.create(2);
    const stopLoad = scene.load();
    const topology = ledger(scene.name, counting());
    const twins = [];
    for (const folder of ['one', 'two'])
      twins.push(await scene.run(topology, { instance: 'pod-0', stateDir: `${scene.folder}/${folder}` }));

    const failure = await Promise.race(twins.map(failureOf));
    expect(failure).toBeInstanceOf(ConfigError);
    expect(failure.message).toMatch(/Another running process is also named "pod-0"/);
    await stopLoad();
    await scene.send(40);
    await scene.expectExactlyOnce();
  });
});
