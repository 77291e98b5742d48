import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Codec } from '../../src/codecs/codec';
import { CodecError, ConfigError } from '../../src/errors';
import { RecordKey } from '../../src/records/record-key';
import { type KeyPart, store } from '../../src/state/store';
import { record, Rig, textKeys } from './rig';

const things = store<unknown>({ name: 'things' });

test.each([
  { name: 'a.b' },
  { name: '' },
  { name: 'a', version: 0 },
  { name: 'a', version: 1.5 },
  { name: 'a', section: '\0' },
  { name: 'a', expireAfter: 0 },
  { name: 'a', expireAfter: 'soon' as never },
])('refuses the definition %j', (options) => {
  expect(() => store(options)).toThrow(ConfigError);
});

test('keys sort by type, then by value, in the cache and on the disk', async () => {
  const rank = (part: KeyPart) => ['number', 'bigint', 'string', 'object'].indexOf(typeof part);
  const compareParts = (a: KeyPart, b: KeyPart) =>
    rank(a) - rank(b) || (Buffer.isBuffer(a) ? a.compare(b as Buffer) : a < b ? -1 : a > b ? 1 : 0);
  const compare = (a: KeyPart[], b: KeyPart[]) =>
    a.map((part, at) => (at < b.length ? compareParts(part, b[at]) : 0)).find(Boolean) ?? a.length - b.length;
  const part = fc.oneof(
    fc.double({ noNaN: true }).map((value) => value + 0),
    fc.bigInt(),
    fc.bigInt(-300n, 300n),
    fc.string({ unit: fc.constantFrom('\0', '\x01', '\x02', 'a', 'é', '\ud800', '\uffff'), maxLength: 4 }),
    fc.array(fc.constantFrom(0, 1, 2, 255), { maxLength: 7 }).map((bytes) => Buffer.from(bytes)),
  );
  const keys = fc.sample(fc.array(part, { minLength: 1, maxLength: 3 }), { seed: 1, numRuns: 3000 });
  const rig = await Rig.start([things], { cacheBytes: 1000 });
  for (const key of keys) rig.task.store(things).set(key, 1);
  const sorted = keys.sort(compare).filter((key, at) => at === 0 || compare(keys[at - 1], key) !== 0);
  const listed = (reverse: boolean) =>
    rig.task
      .store(things)
      .range({ reverse })
      .map((entry) => entry.key);
  expect(listed(false)).toEqual(sorted);
  await rig.commit();
  await rig.restart();
  expect(listed(false)).toEqual(sorted);
  expect(listed(true)).toEqual(sorted.reverse());
});

test('a bound takes in, or leaves out, every key that begins with it', async () => {
  const own = (await Rig.start([things])).task.store(things);
  for (const key of [['a'], ['a', 1], ['ab'], ['b'], ['b', 1]]) own.set(key, key.join());
  expect(own.range({ from: 'a', to: 'b' }).map((entry) => entry.value)).toEqual(['a', 'a,1', 'ab']);
  expect(own.range({ prefix: 'a' }).map((entry) => entry.key)).toEqual([[], [1]]);
});

test('a schema id in a key does not part it from its state, and the key can be read back', async () => {
  const framed: Codec<unknown> = {
    format: 'framed',
    framingBytes: 1,
    decode: (bytes, start, end) => `${bytes[start]}:${bytes.toString('utf8', start + 1, end)}`,
    encode: (value, out) => textKeys.encode(`\x07${value as string}`, out),
  };
  const own = (await Rig.start([things], { keyCodec: framed })).task.store(things);
  own.set([5, record('k', 0, framed)], 'kept');
  expect(own.get([5, RecordKey.ofBytes(framed, Buffer.from('\x09k'))])).toBe('kept');
  expect((own.range({ prefix: 5 })[0].key[0] as RecordKey).value).toBe('7:k');
});

test('changing a value changes nothing until it is set', async () => {
  const own = (await Rig.start([things])).task.store(things);
  const value = { list: [1] };
  own.set('k', value);
  value.list.push(2);
  (own.get('k') as typeof value).list.push(3);
  expect(own.get('k')).toEqual({ list: [1] });
});

test('one record with several further parts names several keys', async () => {
  const own = (await Rig.start([things])).task.store(things);
  const one = record('k');
  const keys = [one, [one, 1], [one, '1'], [one, 1, 2], [one, 2]];
  keys.forEach((key, index) => own.set(key, index));
  expect(keys.map((key) => own.get(key))).toEqual([0, 1, 2, 3, 4]);
});

test('the longest key and the largest value survive, and larger ones are refused at once', async () => {
  const rig = await Rig.start([things], { maxBatchBytes: 50_000, cacheBytes: 1000 });
  const own = rig.task.store(things);
  const longKey = 'k'.repeat(16_380);
  own.set(longKey, 1);
  expect(() => own.set(`${longKey}k`, 1)).toThrow('too long for store "things", which takes 16384');
  expect(() => own.set('v', Buffer.alloc(50_000))).toThrow('max.message.bytes of topic "app.things.changelog"');
  own.set('v', Buffer.alloc(49_890));
  rig.task.finishSlice([], undefined);
  const sent = await rig.send();
  for (const { start, end } of sent.batches) expect(end - start + 61).toBeLessThanOrEqual(50_000);
  await sent.end('commit');
  sent.confirm();
  await rig.restart();
  expect(rig.task.store(things).get(longKey)).toBe(1);
  expect(rig.task.store(things).get('v')).toHaveLength(49_890);
});

test.each([NaN, null, undefined, {}, [['nested']], new Date(0)])('refuses the key %j', async (key) => {
  const own = (await Rig.start([things])).task.store(things);
  expect(() => own.set(key as never, 1)).toThrow(CodecError);
});

test('values of an earlier version are migrated, and those of a later one are an error', async () => {
  const first = store<number>({ name: 'things' });
  const second = store({ name: 'things', version: 2, migrate: (cents, from) => ({ cents, from }) });
  const rig = await Rig.start([first]);
  const runWith = async (definition: typeof things) => {
    rig.stores = [definition];
    await rig.restart();
    return rig.task.store(definition);
  };
  rig.task.store(first).set('old', 5);
  await rig.commit();
  const own = await runWith(second);
  own.set('new', { cents: 6 });
  await rig.commit();
  expect(own.range().map((entry) => entry.value)).toEqual([{ cents: 6 }, { cents: 5, from: 1 }]);
  const rolledBack = await runWith(first);
  expect(() => rolledBack.get('new')).toThrow('is at version 1, but holds a value of version 2');
  const unprepared = await runWith(store({ name: 'things', version: 3 }));
  expect(() => unprepared.get('old')).toThrow('Give it a migrate function');
});

test('a transaction has one record per changed key, and one for the positions', async () => {
  const rig = await Rig.start([things]);
  const positions = [{ topic: 'in', partition: 0, offset: 9 }];
  for (let round = 0; round < 5; round++) {
    for (const key of ['a', 'b']) rig.task.store(things).set(key, round);
    rig.task.store(things).delete('absent');
    rig.task.finishSlice(positions, undefined);
  }
  expect(rig.task.positions().size).toBe(0);
  expect(await rig.commit()).toBe(3);
  expect(await rig.commit()).toBe(0);
  await rig.crash();
  expect(rig.task.positions()).toEqual(new Map([['things', positions]]));
});

test('the cache is full of uncommitted changes until they commit', async () => {
  const rig = await Rig.start([things], { cacheBytes: 100_000 });
  rig.task.store(things).set('k', Buffer.alloc(30_000));
  rig.task.finishSlice([], undefined);
  expect(rig.local.isFull).toBe(true);
  await rig.commit();
  expect(rig.local.isFull).toBe(false);
});
