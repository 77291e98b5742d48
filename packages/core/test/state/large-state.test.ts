import { expect, test } from 'vitest';
import type { Disk, OpenDisk } from '../../src/state/disk';
import { memoryDisk } from '../../src/state/memory-disk';
import type { Manifest } from '../../src/state/runs/catalog';
import { FIRST_BLOCK_PAGE, FIRST_MANIFEST_PAGE, readDataPage } from '../../src/state/runs/pages';
import { store } from '../../src/state/store';
import { Rig } from './rig';

const items = store<string>({ name: 'items' });
const valueOf = (id: number) => `${id}`.padEnd(100);

function watchedDisk() {
  const real = memoryDisk();
  const watch = { reads: 0, opened: undefined as unknown as OpenDisk };
  const disk: Disk = {
    async open() {
      const opened = (watch.opened = await real.open());
      return {
        ...opened,
        read: (page) => (watch.reads++, opened.read(page)),
        write: (changes) => opened.write(changes),
      };
    },
  };
  const blocks = () => watch.opened.list(FIRST_BLOCK_PAGE, Infinity);
  return { disk, watch, blocks };
}

async function fill(rig: Rig, count: number, perCommit: number) {
  for (let index = 0; index < count; index++) {
    const id = (index * 7919) % count;
    rig.task.store(items).set(id, valueOf(id));
    if (index % perCommit === perCommit - 1) await rig.commit();
  }
}

function wrongValues(rig: Rig, count: number) {
  return Array.from({ length: count }).filter((_, id) => rig.task.store(items).get(id) !== valueOf(id)).length;
}

test('state many times the size of the cache reads back whole, and rewriting it does not grow the disk', async () => {
  const { disk, blocks } = watchedDisk();
  const rig = await Rig.start([items], { disk, cacheBytes: 200_000 });
  await fill(rig, 20_000, 1000);
  const once = blocks().length;
  expect(once * 4096).toBeGreaterThan(2_000_000);
  for (let round = 0; round < 6; round++) await fill(rig, 20_000, 1000);
  expect(blocks().length).toBeLessThan(4 * once);
  expect(wrongValues(rig, 20_000)).toBe(0);
  const all = rig.task.store(items).range({ reverse: true });
  expect(all.map((entry, index) => (entry.key[0] as number) + index)).toEqual(new Array(20_000).fill(19_999));
}, 30_000);

test.each([false, true])(
  'draining a queue from the disk reads each block only a few times (reverse: %s)',
  async (reverse) => {
    const { disk, watch, blocks } = watchedDisk();
    const rig = await Rig.start([items], { disk, cacheBytes: 1_000_000 });
    await fill(rig, 10_000, 10_000);
    const own = rig.task.store(items);
    watch.reads = 0;
    const drained: unknown[] = [];
    for (let head; ([head] = own.range({ limit: 1, reverse })).length > 0; own.delete(head.key))
      drained.push(head.key[0]);
    expect(drained).toEqual(Array.from({ length: 10_000 }, (_, id) => (reverse ? 9999 - id : id)));
    expect(watch.reads).toBeLessThan(40 * blocks().length);
    await rig.commit();
    await rig.clock.advance('1m');
    expect(blocks().length).toBeLessThan(3);
  },
);

test('a crash after any write to the disk loses nothing, and leaves no stray blocks', async () => {
  for (let writes = 0; writes < 16; writes++) {
    const { disk, watch, blocks } = watchedDisk();
    const rig = await Rig.start([items], { disk, cacheBytes: 20_000 });
    await fill(rig, 600, 600);
    const read = watch.opened.read;
    // The process goes on with its own view, while the disk keeps only the first writes.
    const lost = new Map<number, Buffer | undefined>();
    const { write } = watch.opened;
    let left = writes;
    watch.opened.read = (page) => (lost.has(page) ? lost.get(page) : read(page));
    watch.opened.write = async (changes) =>
      left-- > 0 ? write(changes) : changes.forEach(([page, bytes]) => lost.set(page, bytes));
    await fill(rig, 1000, 200);
    await rig.crash();
    expect([wrongValues(rig, 1000), rig.warnings]).toEqual([0, []]);
    const { runs } = readDataPage<Manifest>(watch.opened, FIRST_MANIFEST_PAGE);
    expect(blocks().length).toBe(runs.flatMap((run) => run.segments).reduce((sum, { blocks }) => sum + blocks, 0));
  }
}, 30_000);

test('a damaged block fails the slice, and the next start rebuilds the copy', async () => {
  const { disk, watch, blocks } = watchedDisk();
  const rig = await Rig.start([items], { disk, cacheBytes: 20_000 });
  await fill(rig, 1000, 1000);
  watch.opened.read(blocks()[5])![100] ^= 1;
  expect(() => wrongValues(rig, 1000)).toThrow('store "items", partition 0, is damaged');
  expect(() => rig.task.finishSlice([], undefined)).toThrow('is damaged');
  await rig.crash();
  expect(wrongValues(rig, 1000)).toBe(0);
});
