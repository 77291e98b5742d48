import { rawRecordsOf } from '@rxactly/core/records/raw-record';
import fc from 'fast-check';
import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { At, Attribute } from '../../src/batches/header';
import { type AbortedTransaction, CHUNK_BYTES, readBatches } from '../../src/batches/read-batches';
import { marker, place, seal, storedBatch } from './stored-batch';

async function read(batches: Buffer[], offset = 0, aborted: AbortedTransaction[] = []) {
  const chunk = await readBatches(Buffer.concat(batches), aborted, { ...place, offset });
  return { ...chunk, values: rawRecordsOf(chunk, offset).map(({ value }) => String(value)) };
}

type Step = readonly [producerId: number, action: 'write' | 'plain' | 'abort' | 'commit'];

/** One batch of one record per offset. What is still open at the end is aborted. */
function history(steps: Step[]) {
  const log: Buffer[] = [];
  const committed: number[] = [];
  const aborted: (AbortedTransaction & { lastOffset: number })[] = [];
  const open = new Map<number, number[]>();
  for (const [producerId, action] of [...steps, ...[0, 1, 2].map((id): Step => [id, 'abort'])]) {
    const offset = log.length;
    const written = open.get(producerId) ?? [];
    if (action === 'write' || action === 'plain') {
      log.push(
        storedBatch(offset, [`${offset}`], action === 'plain' ? { producerId: -1, attributes: 0 } : { producerId }),
      );
      if (action === 'plain') committed.push(offset);
      else open.set(producerId, [...written, offset]);
      continue;
    }
    log.push(marker(offset, producerId, action));
    open.delete(producerId);
    if (action === 'commit') committed.push(...written);
    else if (written.length > 0) aborted.push({ producerId, firstOffset: written[0], lastOffset: offset });
  }
  return { log, committed: committed.sort((a, b) => a - b), aborted };
}

test('gives exactly the committed records, wherever a fetch begins and ends', async () => {
  const step = fc.tuple(fc.nat(2), fc.constantFrom('write', 'write', 'plain', 'abort', 'commit'));
  const property = fc.asyncProperty(fc.array(step, { minLength: 8, maxLength: 18 }), async (steps) => {
    const { log, committed, aborted } = history(steps);
    for (let from = 0; from < log.length; from++) {
      for (let to = from + 1; to <= log.length; to++) {
        const listed = aborted.filter(({ firstOffset, lastOffset }) => lastOffset >= from && firstOffset < to);
        const { values, nextOffset } = await read(log.slice(from, to), from, listed);
        expect([values.map(Number), nextOffset]).toEqual([committed.filter((at) => at >= from && at < to), to]);
      }
    }
  });
  await fc.assert(property, { seed: 17, numRuns: 100 });
});

test('does not take a record with a key of four zero bytes for an abort marker', async () => {
  const log = [storedBatch(0, ['a'], { key: Buffer.alloc(4) }), storedBatch(1, ['b']), marker(2, 1, 'abort')];
  expect(await read(log, 0, [{ producerId: 1, firstOffset: 0 }])).toMatchObject({ values: [], nextOffset: 3 });
});

test('leaves a last batch that is cut off at any byte for the next fetch', async () => {
  const second = storedBatch(2, ['c'], { leaderEpoch: 5 });
  for (let length = 0; length < second.length; length++) {
    const chunk = await read([storedBatch(0, ['a', 'b'], { leaderEpoch: 4 }), second.subarray(0, length)]);
    expect(chunk).toMatchObject({ values: ['a', 'b'], nextOffset: 2, leaderEpoch: 4 });
  }
});

test('moves past offsets that compaction removed, and past emptied batches and markers', async () => {
  const thinned = storedBatch(0, ['a']);
  thinned.writeInt32BE(9, At.lastOffsetDelta);
  expect(await read([seal(thinned)], 5)).toMatchObject({ values: [], nextOffset: 10 });

  const emptied = [storedBatch(20, ['x']), marker(21, 1, 'abort')].map((batch) => {
    batch.writeInt32BE(49, At.length);
    batch.writeInt32BE(0, At.count);
    return seal(batch.subarray(0, 61));
  });
  expect(await read(emptied, 10)).toMatchObject({ batches: [], nextOffset: 22 });
});

test('points into the response, and keeps offsets past 2^32 and the time of the broker', async () => {
  const response = storedBatch(2 ** 40, ['a'], { attributes: Attribute.appendTime });
  const { batches } = await readBatches(response, [], { ...place, offset: 2 ** 40 });
  expect(batches[0].bytes).toBe(response);
  expect(batches[0]).toMatchObject({ baseOffset: 2 ** 40, isAppendTime: true, maxTimestamp: 1000 });
});

test('delivers what precedes a damaged batch, and then refuses to go past it', async () => {
  const good = storedBatch(1, ['b']);
  for (let at = At.magic; at < good.length; at++) {
    const damaged = Buffer.from(good);
    damaged[at] ^= 0x10;
    const after = storedBatch(2, ['c']);
    expect(await read([storedBatch(0, ['a']), damaged, after])).toMatchObject({ values: ['a'], nextOffset: 1 });
    await expect(read([damaged, after], 1)).rejects.toMatchObject({
      kind: 'unusable',
      message: expect.stringContaining('offset 1 of topic "orders", partition 3'),
    });
  }
});

test.each([
  ['before Kafka 0.11', storedBatch(0, ['a']).fill(1, At.magic, At.magic + 1)],
  ['compression type 5', storedBatch(0, ['a'], { attributes: 5 })],
  ['past 2^53', storedBatch(2 ** 53, ['a'])],
])('names the cause where a batch cannot be read: %s', async (cause, batch) => {
  await expect(read([batch])).rejects.toThrow(cause);
});

test('ends a chunk early once enough has been decompressed', async () => {
  const value = 'x'.repeat(CHUNK_BYTES / 2);
  const log = [0, 1, 2, 3].map((offset) => storedBatch(offset, [value], { attributes: 1, compress: gzipSync }));
  expect((await read(log)).nextOffset).toBe(2);
  expect((await read(log.slice(2), 2)).nextOffset).toBe(4);
});
