import { sharedBrokers } from '@rxactly/testing/servers';
import { describe, expect } from 'vitest';
import { ledger } from './ledger';
import { testOn } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));

describe.concurrent('workers', () => {
  test('share the partitions, are replaced when they die, and stop with the primary', async ({ scene }) => {
    await scene.create(6);
    const stopLoad = scene.load();
    const app = scene.spawn({ workers: 3 });
    await scene.untilShares([2, 2, 2]);
    await app.said('working', 3);
    expect(app.all('before run')).toHaveLength(3);
    expect(app.all('after run')).toMatchObject([{ isWorker: false }]);

    process.kill(app.all('working').find(({ isWorker }) => isWorker)!.pid, 'SIGKILL');
    await app.said('working', 4);
    expect(app.all('warning').map(({ message }) => message)).toContainEqual(
      expect.stringMatching(/was killed by SIGKILL, and is replaced/),
    );
    await stopLoad();
    await scene.expectExactlyOnce();

    expect(await app.kill('SIGTERM')).toBe(0);
    expect((await scene.admin.describeGroups([scene.name])).groups).toMatchObject([{ members: [] }]);
  });

  test('end when the primary is killed', async ({ scene }) => {
    await scene.create(2);
    const app = scene.spawn({ workers: 2, instance: 'a' });
    await scene.untilShares([1, 1]);
    await app.kill('SIGKILL');

    // Their names and folders are free.
    const next = scene.spawn({ workers: 2, instance: 'a' });
    const stopLoad = scene.load();
    await next.said('working', 2);
    await stopLoad();
    await scene.expectExactlyOnce();
  });

  test.for([
    {
      mishap: 'throws on a record',
      starts: 1,
      failure: { name: 'RecordError', topic: expect.stringMatching(/-in$/), cause: 'too large' },
    },
    {
      mishap: 'exits on a record',
      starts: 5,
      failure: { message: expect.stringMatching(/died 5 times in ten minutes, and last exited with code 3/) },
    },
    {
      mishap: 'exits before run',
      starts: 1,
      failure: { name: 'ConfigError', message: expect.stringMatching(/exited with code 2 before it came to run/) },
    },
  ] as const)('one that $mishap fails the app', async ({ mishap, starts, failure }, { scene }) => {
    await scene.create(2);
    scene.load();
    const app = scene.spawn({ workers: 2 }, { mishap });
    expect(await app.exitCode).toBe(1);
    expect(app.all('failure')).toMatchObject([failure]);
    expect(app.all('before run').filter(({ isWorker }) => isWorker)).toHaveLength(starts);
  });

  test('are refused where they could not work', async ({ scene }) => {
    await scene.create(1);
    const topology = ledger(scene.name);
    await expect(scene.run(topology, { workers: 0 })).rejects.toThrow(/workers must be a whole number/);
    await expect(scene.run(topology, { workers: 2, address: 'a:80' })).rejects.toThrow(/cannot go with address/);
    await scene.run(topology);
    await expect(scene.run(ledger('another'), { workers: 2 })).rejects.toThrow(/would never get past the run\(\) of/);
  });
});
