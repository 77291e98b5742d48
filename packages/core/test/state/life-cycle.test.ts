import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { memoryDisk } from '../../src/state/memory-disk';
import { type Store, store } from '../../src/state/store';
import { diskIn, Rig, tempFolder } from './rig';

const sections = [
  store<string>({ name: 'a' }),
  store<string>({ name: 'a', section: 'queue' }),
  store<string>({ name: 'b' }),
];
const GROUPS = 4;
const NUMBERS = 300;

/** One map per section, keyed by group * NUMBERS + number. */
type Model = Map<number, string>[];
const copyOf = (model: Model) => model.map((section) => new Map(section));
const keyOf = (id: number) => [`group-${Math.floor(id / NUMBERS)}`, id % NUMBERS];

async function live(seed: number, steps: number, cacheBytes: number, isReal: boolean) {
  const numbers = fc.sample(fc.noBias(fc.nat()), { seed, numRuns: 10_007 });
  let drawn = 0;
  const below = (limit: number) => ((numbers[drawn % 10_007] ^ numbers[Math.floor(drawn++ / 10_007)]) >>> 3) % limit;
  const rig = await Rig.start(sections, { cacheBytes, disk: isReal ? diskIn(tempFolder()) : memoryDisk() });
  let committed: Model = sections.map(() => new Map());
  let [finished, saved, open] = [copyOf(committed), copyOf(committed), copyOf(committed)];
  let inFlight: { model: Model; sent: Awaited<ReturnType<Rig['send']>> } | undefined;

  const forget = async () => {
    const outcome = below(2) ? 'commit' : 'abort';
    await inFlight?.sent.end(outcome);
    if (inFlight && outcome === 'commit') committed = inFlight.model;
    inFlight = undefined;
    [finished, saved, open] = [copyOf(committed), copyOf(committed), copyOf(committed)];
  };

  const checkRange = (view: Pick<Store<string>, 'range'>, model: Map<number, string>) => {
    const group = below(GROUPS);
    const from = below(2) ? below(NUMBERS) : undefined;
    const to = below(2) ? below(NUMBERS) : undefined;
    const reverse = below(3) === 0;
    const limit = below(3) ? below(5) : undefined;
    const expected = [...model]
      .map(([id, value]) => ({ key: [id - group * NUMBERS], value }))
      .filter(({ key }) => key[0] >= (from ?? 0) && key[0] < (to ?? NUMBERS))
      .sort((a, b) => (a.key[0] - b.key[0]) * (reverse ? -1 : 1));
    expect(view.range({ prefix: `group-${group}`, from, to, reverse, limit })).toEqual(expected.slice(0, limit));
  };

  for (let step = 0; step < steps; step++) {
    const section = below(sections.length);
    const own = rig.task.store(sections[section]);
    const id = below(GROUPS * NUMBERS);
    const ids = Array.from({ length: below(4) ? 1 + below(4) : below(200) }, (_, n) => (id + n) % (GROUPS * NUMBERS));
    const action = below(200);
    if (action < 45) {
      for (const each of ids) {
        const value = `${step}`.padEnd(below(50) ? below(60) : 5000, '.');
        own.set(keyOf(each), value);
        open[section].set(each, value);
      }
    } else if (action < 70) {
      for (const each of ids) {
        own.delete(keyOf(each));
        open[section].delete(each);
      }
    } else if (action < 85) {
      const settled = rig.task.committed(sections[section]);
      expect(ids.map((each) => own.get(keyOf(each)))).toEqual(ids.map((each) => open[section].get(each)));
      expect(ids.map((each) => settled.get(keyOf(each)))).toEqual(ids.map((each) => committed[section].get(each)));
    } else if (action < 120) {
      for (let left = 3; left > 0; left--) checkRange(own, open[section]);
    } else if (action < 128) checkRange(rig.task.committed(sections[section]), committed[section]);
    else if (action < 138) {
      rig.task.savepoint();
      saved = copyOf(open);
    } else if (action < 143) {
      rig.task.rollBackToSavepoint();
      open = copyOf(saved);
    } else if (action < 146) {
      rig.task.discardSlice();
      [saved, open] = [copyOf(finished), copyOf(finished)];
    } else if (action < 164) {
      rig.task.finishSlice([], undefined);
      [finished, saved] = [copyOf(open), copyOf(open)];
    } else if (action < 192) {
      if (inFlight) {
        await inFlight.sent.end('commit');
        inFlight.sent.confirm(below(10) ? undefined : inFlight.sent.batches.map(() => -1));
        committed = inFlight.model;
        inFlight = undefined;
      } else inFlight = { model: copyOf(finished), sent: await rig.send() };
    } else if (action < 195) await rig.clock.advance(inFlight ? 0 : 31_000);
    else if (action < 196) rig.cluster.compact(rig.changelog(sections[section].name).topic);
    else {
      await forget();
      if (action === 196) rig.task.dropUncommitted();
      else if (action === 197) {
        const released = rig.task.release();
        if (below(2)) await rig.run(released);
        rig.task = rig.taskOf(0);
      } else await (action === 198 || isReal ? rig.restart() : rig.crash());
      await rig.restore();
    }
  }

  await forget();
  for (const disk of [rig.disk, memoryDisk()]) {
    rig.disk = disk;
    await rig.restart();
    sections.forEach((definition, section) => {
      const expected = [...committed[section]].sort((a, b) => a[0] - b[0]);
      expect(rig.task.store(definition).range()).toEqual(expected.map(([id, value]) => ({ key: keyOf(id), value })));
    });
  }
  expect(rig.warnings).toEqual([]);
}

const seeds = Array.from({ length: Number(process.env.STATE_SEEDS ?? 2) }, (_, index) => index + 1);

describe.each([2_000, 150_000, 10_000_000])('stores with a cache of %i bytes behave as a Map', (cacheBytes) => {
  test.each(seeds)('in memory, seed %i', (seed) => live(seed + cacheBytes, 2500, cacheBytes, false), 60_000);
  test('on LMDB', () => live(cacheBytes, 2000, cacheBytes, true), 60_000);
});
