import { sharedBrokers } from '@rxactly/testing/servers';
import { mapAsync } from 'rxactly';
import { describe, expect, vi } from 'vitest';
import { ledger, type Step } from './ledger';
import { gate, partitionsOf, testOn, until, untilShares } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));
// These mostly wait, so all can do it at once.
vi.setConfig({ maxConcurrency: 10 });

/** Holds the entry with this id until the gate opens, whatever its signal says. */
function holding(id: number) {
  const { opened, open } = gate();
  const signals: AbortSignal[] = [];
  const step: Step = mapAsync(
    async (entry, { signal }) => {
      if (entry.id !== id) return entry;
      signals.push(signal);
      await opened;
      return entry;
    },
    { name: 'screen' },
  );
  return { step, signals, open, untilCalls: (count: number) => until(() => expect(signals).toHaveLength(count)) };
}

describe.concurrent('stalls', () => {
  test('other partitions flow past a slow handler, and a rebalance neither waits for it nor doubles it', async ({
    scene,
  }) => {
    await scene.create(2);
    const [first, second] = [holding(0), holding(1)];
    const topology = ledger(scene.name, first.step, second.step);
    const a = await scene.run(topology);
    await scene.send(1, { partition: 0 });
    await first.untilCalls(1);
    await scene.send(1, { partition: 1 });
    await second.untilCalls(1);

    // Whichever task moves has a call under way.
    const b = await scene.run(topology);
    await untilShares([a, b], [1, 1]);
    const [moved, stayed] = partitionsOf(b)[0] === 0 ? [first, second] : [second, first];
    await moved.untilCalls(2);
    expect(moved.signals.map(({ aborted }) => aborted)).toEqual([true, false]);
    expect(stayed.signals.map(({ aborted }) => aborted)).toEqual([false]);

    await b.stop();
    await moved.untilCalls(3);
    moved.open();
    await scene.send(5, { partition: moved === first ? 0 : 1 });
    await scene.untilDone([moved === first ? 0 : 1, 2, 3, 4, 5, 6]);
    stayed.open();
    await scene.expectExactlyOnce();
    expect(stayed.signals).toHaveLength(1);
  });

  test('a handler that never ends is reported, does not hold up stop(), and runs again later', async ({ scene }) => {
    await scene.create(1);
    const { step, signals, open } = holding(2);
    await scene.send(5);
    const app = await scene.run(ledger(scene.name, step), { sessionTimeout: '15s', stopTimeout: '4s' });
    await scene.untilWarned(/Step ".*screen.*" has not finished offset 2 of topic ".*", partition 0, after \d+ s/);
    expect(app.status()).toMatchObject({ recoveries: 0, tasks: [{ waitingIn: [expect.stringContaining('screen')] }] });

    await app.stop();
    await app.done;
    expect(signals.map(({ aborted }) => aborted)).toEqual([true]);
    expect(await scene.ids()).toEqual([0, 1]);
    open();
    await scene.run(ledger(scene.name, step));
    await scene.expectExactlyOnce();
  });

  test.for([
    { when: 'at once', how: 'sleeping', step: /^Step ".*tap.*", on offset \d+ of topic/ },
    { when: 'after an await', how: 'sleeping', step: /^Step ".*crunch/ },
    { when: 'after an await', how: 'spinning', step: /^Step ".*crunch/ },
  ] as const)(
    'a handler that blocks past the session timeout, $how $when, is named and counts once',
    async ({ step, ...how }, { scene }) => {
      await scene.create(2);
      await scene.send(80);
      const app = scene.spawn({ sessionTimeout: '6s' }, { block: { ids: [50], ms: 7000, ...how } });
      await scene.expectExactlyOnce();
      expect(app.all('recovering')).not.toEqual([]);
      expect(app.all('warning')).toContainEqual(expect.objectContaining({ message: expect.stringMatching(step) }));
      await scene.send(80);
      await scene.expectExactlyOnce();
    },
  );

  test('records that each block for seconds do not time out every commit', async ({ scene }) => {
    await scene.create(1);
    await scene.send(10);
    const ids = scene.sent.map(({ id }) => id);
    scene.spawn({}, { block: { ids, ms: 2500, when: 'at once', how: 'sleeping' } });
    await scene.expectExactlyOnce();
  });

  test("another producer's open transaction is reported, and waited for", async ({ scene }) => {
    await scene.create(1);
    const app = await scene.run(ledger(scene.name));
    await scene.send(5);
    const foreign = await scene.openTransaction(-1);
    await scene.send(5);

    await scene.untilWarned(/-in", partition 0 is blocked by an open transaction at offset 5/);
    expect(app.status().tasks[0].inputs[0].blockedMs).toBeGreaterThan(0);
    expect(await scene.ids()).toEqual([0, 1, 2, 3, 4]);
    await foreign.end('commit');
    await scene.expectExactlyOnce([...scene.sent, { key: 'foreign', id: -1 }]);
  });
});
