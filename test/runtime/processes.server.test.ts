import { sharedBrokers } from '@rxactly/testing/servers';
import { describe, expect } from 'vitest';
import { counting, ledger } from './ledger';
import { partitionsOf, testOn, untilShares } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));

describe.concurrent('processes', () => {
  test('when one with no name crashes, another takes over', async ({ scene }) => {
    await scene.create(4);
    const stopLoad = scene.load();
    const doomed = scene.spawn();
    await doomed.said('running');
    const heirs = [await scene.run(ledger(scene.name, counting()))];
    await untilShares(heirs, [2]);
    await scene.untilDone();

    await doomed.kill('SIGKILL');
    await untilShares(heirs, [4]);
    await stopLoad();
    await scene.expectExactlyOnce();
  });

  test('one that is suspended and replaced commits nothing when it wakes, and joins again', async ({ scene }) => {
    await scene.create(2);
    await scene.send(80);
    // Suspended within a handler, it holds work that is not committed.
    const zombie = scene.spawn(
      { sessionTimeout: '6s' },
      { block: { ids: [50], ms: 2500, when: 'at once', how: 'sleeping' } },
    );
    await zombie.said('blocking');
    void zombie.kill('SIGSTOP');

    const successor = await scene.run(ledger(scene.name, counting()));
    await scene.send(80);
    await scene.untilDone();
    expect(partitionsOf(successor)).toEqual([0, 1]);

    void zombie.kill('SIGCONT');
    await zombie.said('recovering');
    await scene.untilShares([1, 1]);
    await scene.send(80);
    await scene.expectExactlyOnce();
    expect(zombie.all('warning').filter(({ message }) => message!.includes('blocked the event loop'))).toEqual([]);
  });

  test('three named ones restart in turn under load, each exits by itself, and nothing is lost or doubled', async ({
    scene,
  }) => {
    await scene.create(6);
    const names = ['a', 'b', 'c'];
    const apps = names.map((instance) => scene.spawn({ instance }));
    await scene.untilShares([2, 2, 2]);
    const stopLoad = scene.load();
    for (const [index, instance] of names.entries()) {
      await scene.untilDone();
      expect(await apps[index].kill('SIGTERM')).toBe(0);
      expect(apps[index].all('stopped')).toHaveLength(1);
      await scene.spawn({ instance }).said('running');
    }
    await stopLoad();
    await scene.expectExactlyOnce();
    await scene.untilShares([2, 2, 2]);
  });
});
