import { describe, expect, test } from 'vitest';
import { store } from '../../src/state/store';
import { record, Rig } from './rig';

const seen = store<boolean>({ name: 'seen', expireAfter: 1000 });
const kept = store<boolean>({ name: 'seen', section: 'kept' });

function keysInChangelog(rig: Rig) {
  rig.cluster.compact(rig.changelog().topic, { dropTombstones: true });
  return rig.cluster.read(rig.changelog()).length - 1;
}

test('an entry is absent for records dated its lifetime later', async () => {
  const own = (await Rig.start([seen])).task.store(seen);
  own.set([record('k', 5000), 1], true);
  expect([0, 5999, 6000].map((time) => own.has([record('k', time), 1]))).toEqual([true, true, false]);
  expect([5999, 6000].map((time) => own.range({ prefix: record('k', time) }).length)).toEqual([1, 0]);
  expect(() => own.set('k', true)).toThrow('must begin with a record');
});

test('a record dated years ahead removes nothing, even alone in its slice', async () => {
  const rig = await Rig.start([seen]);
  rig.task.store(seen).set(record('k', 5000), true);
  await rig.commit(5000);
  await rig.commit(rig.clock.now() * 2);
  await rig.commit(5001);
  expect(rig.task.store(seen).has(record('k', 5002))).toBe(true);
});

describe.each([20_000, 10_000_000])('with a cache of %i bytes', (cacheBytes) => {
  test('many expired entries leave in small transactions, through aborts and crashes', async () => {
    const rig = await Rig.start([seen, kept], { cacheBytes });
    for (let id = 0; id < 10_000; id++) rig.task.store(seen).set([record('k', id % 100 ? 0 : 9000), id], true);
    rig.task.store(kept).set('k', true);
    await rig.commit(0);
    rig.task.finishSlice([], 9000);
    rig.task.dropUncommitted();
    const sizes = [await rig.commit(9000)];
    await rig.crash();
    for (let slice = 0; slice < 70; slice++) sizes.push(await rig.commit(9000));
    expect(Math.max(...sizes)).toBeLessThan(1000);
    expect(keysInChangelog(rig)).toBe(101);
    expect(rig.task.store(seen).range({ prefix: record('k', 0) })).toHaveLength(100);
    expect(rig.task.store(kept).get('k')).toBe(true);
  });

  test('removal keeps up with a steady stream, and spares all that still counts', async () => {
    const rig = await Rig.start([seen], { cacheBytes });
    let forgotten = 0;
    for (let time = 0; time < 10_000; time += 50) {
      const own = rig.task.store(seen);
      for (let id = time * 4; id < time * 4 + 200; id++) {
        own.set([record('k', time), id], true);
        if (time >= 950 && !own.has([record('k', time), id - 950 * 4])) forgotten++;
      }
      await rig.commit(time);
    }
    expect(forgotten).toBe(0);
    expect(keysInChangelog(rig)).toBeLessThan(2 * 4000);
  });
});
