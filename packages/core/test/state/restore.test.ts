import { expect, test } from 'vitest';
import { IntegrityError } from '../../src/errors';
import type { Disk } from '../../src/state/disk';
import { memoryDisk } from '../../src/state/memory-disk';
import { store } from '../../src/state/store';
import { Rig } from './rig';

const counts = store<number | Buffer>({ name: 'counts' });
const entries = (rig: Rig) =>
  Object.fromEntries(
    rig.task
      .committed(counts)
      .range()
      .map(({ key, value }) => [key[0], value]),
  );
const beside = ({ cluster, clock }: Rig) => Rig.start([counts], { cluster, clock });

async function commit(rig: Rig, changes: Record<string, number | Buffer | undefined>) {
  for (const [key, value] of Object.entries(changes)) {
    if (value === undefined) rig.task.store(counts).delete(key);
    else rig.task.store(counts).set(key, value);
  }
  await rig.commit();
}

function leaveOpen(rig: Rig, key: string) {
  rig.task.store(counts).set(key, -1);
  rig.task.finishSlice([], undefined);
  return rig.send();
}

test("waits for commits that lie behind a zombie's open transaction", async () => {
  const zombie = await Rig.start([counts]);
  const [owner, successor] = [await beside(zombie), await beside(zombie)];
  const open = await leaveOpen(zombie, 'a');
  await commit(owner, { b: 1 });
  let isRestored = false;
  const restored = successor.startRestore().then(() => (isRestored = true));
  await zombie.clock.advance('1m');
  expect(isRestored).toBe(false);
  await open.end('abort');
  await successor.run(restored);
  expect(entries(successor)).toEqual({ b: 1 });
});

test('waits quietly for an open transaction, also once the changelog has grown behind it', async () => {
  const zombie = await Rig.start([counts]);
  const [owner, successor] = [await beside(zombie), await beside(zombie)];
  zombie.clock.mostAtOnce = 1000;
  const open = await leaveOpen(zombie, 'a');
  const restored = successor.startRestore();
  await zombie.clock.advance('1s');
  await commit(owner, { b: 1 });
  await zombie.clock.advance('1s');
  await open.end('abort');
  await successor.run(restored);
  expect(entries(successor)).toEqual({ b: 1 });
});

test('many tasks restore at once, and those that wait for a transaction hold up no other', async () => {
  const owner = await Rig.start([counts]);
  const successor = await beside(owner);
  const partitions = Array.from({ length: 40 }, (_, partition) => partition);
  for (const partition of partitions) {
    owner.taskOf(partition).store(counts).set('a', partition);
    await owner.commit(undefined, owner.taskOf(partition));
  }
  for (const task of partitions.slice(0, 20).map((partition) => owner.taskOf(partition))) {
    task.store(counts).set('a', -1);
    task.finishSlice([], undefined);
    await owner.send(task);
  }
  const restored: unknown[] = [];
  for (const task of partitions.map((partition) => successor.taskOf(partition))) {
    task
      .restore(new AbortController().signal, () => {})
      .then(
        () => restored.push(task.store(counts).get('a')),
        () => {},
      );
  }
  await owner.clock.settle();
  expect(restored).toEqual(partitions.slice(20));
});

test('ends when the tail is aborted or compacted away', async () => {
  const rig = await Rig.start([counts]);
  await commit(rig, { a: 1 });
  await (await leaveOpen(rig, 'a')).end('abort');
  expect(entries(await beside(rig))).toEqual({ a: 1 });
  rig.cluster.compact(rig.changelog().topic, { dropTombstones: true });
  expect(entries(await beside(rig))).toEqual({ a: 1 });
});

test('the disk never holds what is not committed, and a crash replays only the tail', async () => {
  const rig = await Rig.start([counts]);
  await commit(rig, { a: 1 });
  const open = await leaveOpen(rig, 'a');
  rig.task.store(counts).set('b', -1);
  await rig.clock.advance('1m');
  await open.end('abort');
  await rig.crash();
  expect(entries(rig)).toEqual({ a: 1 });
  expect(rig.restoredFrom.get('counts')).toBe(2);
});

test('an aborted restore keeps what it applied, and the next goes on from there', async () => {
  const owner = await Rig.start([counts]);
  const joiner = await beside(owner);
  for (let key = 0; key < 6; key++) await commit(owner, { [key]: Buffer.alloc(700_000) });
  const rebalance = new AbortController();
  const restoring = joiner.task.restore(rebalance.signal, ({ offset }) => offset > 0 && rebalance.abort());
  await expect(joiner.run(restoring)).rejects.toMatchObject({ kind: 'closed' });
  const [{ offset }] = joiner.local.copies();
  expect(Object.keys(entries(joiner)).length).toBeLessThan(6);
  await joiner.restore();
  expect(joiner.restoredFrom.get('counts')).toBe(offset);
  expect(Object.keys(entries(joiner))).toHaveLength(6);
});

test('a follower keeps up, also after quiet days, until it is aborted', async () => {
  const owner = await Rig.start([counts]);
  const standby = await beside(owner);
  const stop = new AbortController();
  const seen: unknown[] = [];
  const following = standby.task.follow(stop.signal, () => seen.push(entries(standby)));
  await commit(owner, { a: 1, b: 1 });
  expect(seen.at(-1)).toEqual({ a: 1, b: 1 });
  await owner.clock.advance('3d');
  await commit(owner, { a: undefined });
  expect(seen.at(-1)).toEqual({ b: 1 });
  stop.abort();
  await standby.run(following);
  await commit(owner, { b: 2 });
  expect(entries(standby)).toEqual({ b: 1 });
  expect(standby.warnings).toEqual([]);
});

test('a copy that is older than the tombstones is rebuilt, so that deleted keys stay deleted', async () => {
  const away = await Rig.start([counts]);
  await commit(away, { a: 1, b: 1 });
  await away.close();
  await commit(await beside(away), { a: undefined });
  await away.clock.advance('25h');
  away.cluster.compact(away.changelog().topic, { dropTombstones: true });
  await away.restart();
  expect(entries(away)).toEqual({ b: 1 });
  expect(away.warnings).toEqual([expect.stringContaining('so old')]);
});

test('an old copy is kept if nothing was written since', async () => {
  const rig = await Rig.start([counts]);
  await commit(rig, { a: 1 });
  await rig.close();
  await rig.clock.advance('30d');
  await rig.restart();
  expect([rig.restoredFrom.get('counts'), rig.warnings]).toEqual([2, []]);
});

test.each([
  ['another cluster', { id: 'other', reason: 'another cluster', isRecreated: false }],
  ['an earlier topic of that name', { id: 'cluster', reason: 'created anew', isRecreated: true }],
  ['beyond the end of the changelog', { id: 'cluster', reason: 'not in the changelog', isRecreated: false }],
])('a copy from %s is rebuilt', async (_, { id, reason, isRecreated }) => {
  const before = await Rig.start([counts]);
  await commit(before, { a: 1, b: 1, c: 1, d: 1 });
  await before.close();
  const rig = await Rig.start([counts]);
  await rig.close();
  if (isRecreated) rig.cluster.deleteTopic(rig.changelog().topic);
  rig.createChangelog('counts');
  await commit(await beside(rig), { e: 1 });
  rig.disk = before.disk;
  rig.clusterId = id;
  await rig.restart();
  expect(entries(rig)).toEqual({ e: 1 });
  expect(rig.warnings).toEqual([expect.stringContaining(reason)]);
});

test('a record of an unknown format stops the restore', async () => {
  const rig = await Rig.start([counts]);
  rig.cluster.append(rig.changelog(), [{ key: Buffer.of(2, 0), value: null, timestamp: 0 }]);
  await expect(rig.restore()).rejects.toThrow('offset 0 of changelog "app.counts.changelog"');
});

test('a failed write to the disk fails the next slice', async () => {
  let isFull = false;
  const disk: Disk = {
    async open() {
      const real = await memoryDisk().open();
      return { ...real, write: (changes) => (isFull ? Promise.reject(new Error('No space')) : real.write(changes)) };
    },
  };
  const rig = await Rig.start([counts], { disk, cacheBytes: 100 });
  isFull = true;
  await commit(rig, { a: 1 });
  expect(() => rig.task.finishSlice([], undefined)).toThrow(IntegrityError);
  expect(() => rig.task.finishSlice([], undefined)).toThrow('Cannot write to the state folder: No space');
  expect(entries(rig)).toEqual({ a: 1 });
});
