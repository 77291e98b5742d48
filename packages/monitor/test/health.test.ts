import { count, join, map, mapAsync, OutageError, to, topology } from 'rxactly';
import { describe, expect, it } from 'vitest';
import { input, output, piped, rig, watch } from './support/rig';

const passing = { ok: true, reasons: [] };
const failing = (reason: RegExp) => ({ ok: false, reasons: [expect.stringMatching(reason)] });

describe('liveness', () => {
  it('fails for a handler that never ends, only after stuckAfter, and passes again once it does', async () => {
    const { start, send, advance } = rig();
    let answer;
    const screen = mapAsync(() => new Promise((resolve) => (answer = resolve)), { name: 'screen' });
    const { liveness } = watch(await start(piped([screen])));
    send(1);
    await advance('9m');
    expect(liveness()).toEqual(passing);
    await advance('2m');
    expect(liveness()).toEqual(failing(/^Task input\/0 of "app" has made no progress for 11 min.*step "screen"/));
    answer(1);
    await advance('2s');
    expect(liveness()).toEqual(passing);
  });

  it.each(['idle', 'blocked', 'paused'])('passes for a task that is %s, which no restart would help', async (what) => {
    const { start, send, advance, openTransaction } = rig();
    const app = await start(piped([mapAsync(() => Promise.reject(new OutageError('down')))]));
    const { liveness, readiness } = watch(app, { stuckAfter: '10s' });
    if (what === 'blocked') await openTransaction();
    if (what === 'paused') send(1);
    await advance('1m');
    expect(app.status().tasks).toMatchObject([{ activity: what }]);
    expect([liveness(), readiness()]).toEqual([passing, passing]);
  });

  it('passes for a join whose records wait because its table is blocked', async () => {
    const { start, advance, openTransaction, cluster } = rig();
    cluster.createTopic({ name: 'orders', partitions: 1 });
    const joining = topology('app', ({ from, table }) => {
      from({ ...input, name: 'orders' }).pipe(join(table(input, { name: 'accounts' }), String), to(output));
    });
    const app = await start(joining);
    const { liveness } = watch(app, { stuckAfter: '10s' });
    await openTransaction();
    await advance('1s');
    cluster.append({ topic: 'orders', partition: 0 }, [
      { key: Buffer.from('a'), value: Buffer.from('1'), timestamp: app.status().time },
    ]);
    await advance('1m');
    expect(app.status().tasks).toMatchObject([{ activity: 'blocked' }]);
    expect(app.status().tasks[0].inputs).toContainEqual(expect.objectContaining({ topic: 'orders', lag: 1 }));
    expect(liveness()).toEqual(passing);
  });

  it('passes on a backlog that outlasts stuckAfter but moves', async () => {
    const { start, send, advance } = rig();
    const calls: (() => void)[] = [];
    const app = await start(piped([mapAsync(() => new Promise<number>((resolve) => calls.push(() => resolve(1))))]));
    const { liveness } = watch(app, { stuckAfter: '10s' });
    send(...Array(20).fill(1));
    for (let done = 0; done < 10; done++) {
      await advance('8s');
      expect(liveness()).toEqual(passing);
      calls.shift()!();
    }
  });

  it('fails when no commit gets through', async () => {
    const { start, send, advance, cluster } = rig();
    const { liveness } = watch(await start(piped([])), { stuckAfter: '2m' });
    cluster.setFaults({ request: ({ kind }) => (kind === 'Produce' ? { request: 'lost' } : undefined) });
    send(1);
    await advance('3m');
    expect(liveness()).toEqual(failing(/no progress for 3 min/));
  });

  it('fails once the app has failed, and leaves that failure unhandled', async () => {
    const { start, send, advance } = rig();
    const app = await start(piped([map((value: any) => value.no.such)], { setsAside: false }));
    const { liveness, readiness } = watch(app);
    // An app whose errors are observed no longer ends the process when it fails.
    expect((app as any).errors.observed).toBe(false);
    app.done.catch(() => {});
    send(1);
    await advance('5s');
    expect([liveness(), readiness()]).toEqual([failing(/^"app" has failed\.$/), failing(/has failed/)]);
  });
});

describe('readiness', () => {
  it('waits for the restore, which is progress however long it takes', async () => {
    const { start, send, advance, cluster, run } = rig();
    const counting = piped([count({ name: 'count' })]);
    const first = await start(counting);
    for (let commits = 0; commits < 10; commits++) await (send(1), advance('1s'));
    await run(first.stop());

    cluster.setFaults({ fetchedBatches: () => 1, request: ({ kind }) => ({ reply: kind === 'Fetch' ? 2000 : 0 }) });
    send(1, 1, 1);
    const { liveness, readiness, metrics } = watch(await start(counting, 'two'), { stuckAfter: '10s' });
    expect(readiness().ok).toBe(false);
    await advance('20s');
    expect([liveness(), readiness()]).toEqual([passing, failing(/^"app" is restoring\.$/)]);
    expect(await metrics()).toMatch(/^rxactly_restore_remaining_records.*store="count"} [1-9]/m);
    expect(await metrics()).toMatch(/^rxactly_lag_records.* 3$/m);
    await advance('1m');
    expect(readiness()).toEqual(passing);
  });

  it('fails for an idle app that is cut off from Kafka, and later liveness does too', async () => {
    const { start, advance, cluster } = rig();
    const { liveness, readiness } = watch(await start(piped([])), { stuckAfter: '2m' });
    await advance('5s');
    cluster.setFaults({ request: () => ({ request: 'lost' }) });
    await advance('1m');
    expect([liveness(), readiness()]).toEqual([passing, failing(/out of touch with its group/)]);
    await advance('2m');
    expect(liveness()).toEqual(failing(/out of touch with its group for 3 min/));
    cluster.setFaults({});
    await advance('1m');
    expect([liveness(), readiness()]).toEqual([passing, passing]);
  });

  it('passes for a spare instance with no tasks, and needs every app', async () => {
    const { start, advance, run } = rig();
    const [a, b] = [await start(piped([])), await start(piped([]), 'two')];
    const other = await start(piped([], { name: 'other' }));
    await advance('5s');
    const spare = [a, b].find((app) => app.status().tasks.length === 0)!;
    const { readiness } = watch([spare, other]);
    expect(readiness()).toEqual(passing);
    await run(other.stop());
    expect(readiness()).toEqual(failing(/^"other" has stopped\.$/));
  });
});
