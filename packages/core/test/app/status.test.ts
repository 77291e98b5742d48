import { startApp } from '@rxactly/core/app/start-app';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { batchesOf } from '@rxactly/core/records/raw-record';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import { VirtualClock } from '@rxactly/core/time/virtual-clock';
import * as rx from 'rxactly';
import { tap } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { input, keyed, output, piping, silent } from '../../../../test/pipelines/fixtures';

const countersOf = (app) =>
  Object.fromEntries(
    app.status().counters.flatMap(({ step, name, value }) => (value ? [[`${step} ${name}`, value]] : [])),
  );
const seen = () => rx.dedupe<string, any>({ name: 'seen', id: (value) => value, within: '1d' });
const counting = (name = 'seen_here', amount?: number) =>
  rx.defineOperator({
    kind: 'counting',
    create(context) {
      const counter = context.counter(name);
      return tap(() => counter.add(amount));
    },
  });
const refusing = (bad) =>
  rx.map((value) => {
    if (value === bad) throw new Error('refused');
    return value;
  });

describe('counters', () => {
  it('count duplicates and stale updates, beside what was read and written', async () => {
    const app = await piping(seen(), rx.dropStale({ name: 'newest', by: (value: any) => value }), rx.to(output));
    await app.send(input, keyed('a', 1, 1, 3, 1, 2));
    expect(countersOf(app)).toEqual({ 'seen duplicates_dropped': 2, 'newest stale_dropped': 1 });
    expect(app.status()).toMatchObject({ read: { input: 5 }, written: { output: 2 } });
  });

  it('leave out a record that failed later, and count its dead letter', async () => {
    const app = await piping(
      rx.onError(rx.deadLetter('dead'), rx.compose(counting('cents', 10), refusing(2))),
      rx.to(output),
    );
    expect(app.status().counters).toContainEqual({ step: 'map', name: 'dead_letters', value: 0 });
    await app.send(input, keyed('a', 1, 2, 3, 2));
    expect(countersOf(app)).toEqual({ 'counting cents': 20, 'map dead_letters': 2 });
    expect(app.status().errors).toMatchObject([
      { count: 2, message: expect.stringMatching(/^Dead letter.*offset 3 .*refused$/) },
    ]);
  });

  it('count work once that an aborted commit made the app do twice', async () => {
    const app = await piping(seen(), rx.to(output));
    let isLosing = true;
    app.cluster.setFaults({
      request: ({ kind }) => (kind === 'Produce' && isLosing ? { request: 'lost' } : undefined),
    });
    await app.send(input, keyed('a', 1, 1, 1));
    await app.advance('2m');
    expect(countersOf(app)).toEqual({});
    isLosing = false;
    await app.advance('2m');
    expect(app.status().read.input).toBeGreaterThan(3);
    expect(countersOf(app)).toEqual({ 'seen duplicates_dropped': 2 });
  });

  it('refuse a bad name, and an amount that is no rise', async () => {
    await expect(piping(counting('Late records'))).rejects.toThrow(/needs a name such as "late_records"/);
    const app = await piping(counting('cents', NaN));
    await expect(app.send(input, keyed('a', 1))).rejects.toThrow(/can only rise/);
  });
});

async function started(...operators) {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster({ clock });
  for (const name of ['input', 'output']) cluster.createTopic({ name, partitions: 1 });
  const topology = rx.topology('app', ({ from }) => from(input).pipe(...operators, rx.to(output)));
  const platform = { log: cluster.client({ name: 'app' }), clock, id: 'one', openDisk: async () => memoryDisk() };
  const app = await clock.run(startApp(topology, { logger: silent }, platform));
  const place = { topic: 'input', partition: 0 };
  const record = () => ({ key: Buffer.from('a'), value: Buffer.from('1'), timestamp: clock.now() });
  await clock.advance('1s');
  return { app, clock, cluster, place, record, send: () => cluster.append(place, [record()]) };
}

describe('a task', () => {
  it("tells idle from blocked by another producer's open transaction", async () => {
    const { app, clock, cluster, place, record, send } = await started(refusing(0));
    send();
    await clock.advance('1m');
    expect(app.status()).toMatchObject({ stalledMs: 0, tasks: [{ activity: 'idle' }] });

    const producer = await clock.run(cluster.client().producer('foreign', 600_000));
    await clock.run(producer.produce(batchesOf(place, [record()])));
    send();
    await clock.advance('1m');
    expect(app.status()).toMatchObject({
      stalledMs: 0,
      tasks: [{ activity: 'blocked', inputs: [{ lag: 0, blockedOffsets: 2, blockedMs: expect.closeTo(60_000, -4) }] }],
    });

    await clock.run(producer.end('commit'));
    await clock.advance(100);
    expect(app.status().tasks).toMatchObject([{ activity: 'working', inputs: [{ blockedMs: 0 }] }]);
    await clock.advance('3s');
    expect(app.status().tasks).toMatchObject([{ activity: 'idle', inputs: [{ position: 4, blockedMs: 0 }] }]);
  });

  it('that is stuck sees its lag grow, in records and in time', async () => {
    const { app, clock, send } = await started(rx.mapAsync(() => new Promise(() => {}), { concurrency: 1 }));
    // More than it takes in, so that it stops fetching.
    for (let second = 0; second < 100; second++) {
      send();
      await clock.advance('1s');
    }
    await clock.advance('20s');
    const stalledMs = expect.closeTo(120_000, -4);
    expect(app.status()).toMatchObject({
      stalledMs,
      tasks: [{ activity: 'working', stalledMs, inputs: [{ lag: 100, lagMs: 120_000 }] }],
    });
  });

  it('whose slow calls end one by one is not stalled, though they can only commit together', async () => {
    const calls: (() => void)[] = [];
    const slow = rx.mapAsync(() => new Promise<number>((resolve) => calls.push(() => resolve(1))));
    const { app, clock, send } = await started(rx.count({ name: 'count' }), slow);
    for (let sent = 0; sent < 10; sent++) send();
    for (let done = 0; done < 5; done++) {
      await clock.advance('1m');
      calls.shift()!();
    }
    await clock.advance('10s');
    expect(app.status().written.output).toBeUndefined();
    expect(app.status().stalledMs).toBeLessThanOrEqual(10_000);
  });

  it('that waits out an outage is paused, and not stalled', async () => {
    const { app, clock, send } = await started(rx.mapAsync(() => Promise.reject(new rx.OutageError('down'))));
    send();
    await clock.advance('5m');
    expect(app.status()).toMatchObject({ stalledMs: 0, tasks: [{ activity: 'paused', inputs: [{ lag: 1 }] }] });
    expect(app.status().errors).toMatchObject([{ level: 'warn', message: expect.stringContaining('down') }]);
  });

  it('stays stalled through recoveries that never commit', async () => {
    const { app, clock, cluster, send } = await started(refusing(0));
    cluster.setFaults({ request: ({ kind }) => (kind === 'Produce' ? { request: 'lost' } : undefined) });
    send();
    await clock.advance('10m');
    expect(app.status().recoveries).toBeGreaterThan(3);
    expect(app.status().stalledMs).toBeGreaterThan(590_000);
    cluster.setFaults({});
    await clock.advance('2m');
    expect(app.status()).toMatchObject({ stalledMs: 0, group: { members: ['one'], owners: { input: [0] } } });
  });
});
