import * as zstd from '@bokuweb/zstd-wasm';
import { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import { isLogError } from '@rxactly/core/log/index';
import { batchesOf, rawRecordsOf } from '@rxactly/core/records/raw-record';
import { readHeaders } from '@rxactly/core/records/record-cursor';
import fc from 'fast-check';
import { compressFrameSync } from 'lz4-napi';
import { gzipSync } from 'node:zlib';
import { compressSync } from 'snappy';
import { beforeAll, expect, test } from 'vitest';
import { decompress, MAX_BATCH_BYTES } from '../../src/batches/decompress';
import { At } from '../../src/batches/header';
import { readBatches } from '../../src/batches/read-batches';
import { marker, place, seal, storedBatch, xerial } from '../batches/stored-batch';
import { mutationsOf, runs } from './mutations';

const [{ bytes, start, end, count }] = batchesOf(place, [
  { key: Buffer.from('key'), value: Buffer.from('value '.repeat(30)), timestamp: 1000, headers: { a: ['1', null] } },
  { value: null, timestamp: 5 },
  { key: Buffer.alloc(0), value: Buffer.alloc(0), timestamp: 2 ** 42, headers: { é: '' } },
]);
const records = bytes.subarray(start, end);
/** A batch with a right length and checksum, around any bytes. */
const around = (body: Uint8Array, codec = 0) =>
  storedBatch(0, Array(count).fill(''), { attributes: codec, compress: () => body });

/** The records in a fetch, or undefined if it is refused as it should be. */
async function read(response: Buffer) {
  let chunk, found;
  try {
    chunk = await readBatches(response, [{ producerId: 1, firstOffset: 4 }], { ...place, offset: 0 });
    found = rawRecordsOf(chunk);
  } catch (error) {
    if (!isLogError(error, 'unusable')) throw error;
    expect(error.message).toMatch(/^(The batch at offset|A record has)/);
    expect(error.message).not.toMatch(/out of range|outside buffer|undefined/);
    return undefined;
  }
  expect(Number.isSafeInteger(chunk.nextOffset) && chunk.nextOffset >= 0).toBe(true);
  expect(found.length).toBe(chunk.batches.reduce((sum, batch) => sum + batch.count, 0));
  for (const batch of chunk.batches) expect(batch.end - batch.start).toBeLessThanOrEqual(MAX_BATCH_BYTES);
  return found;
}

/** Both outcomes have to occur, or the cases would prove little. */
async function fuzz(responses: fc.Arbitrary<Buffer>, cases: number, check = (_: { offset: number }[]) => {}) {
  const outcomes = new Set<boolean>();
  const property = fc.asyncProperty(responses, async (response) => {
    const found = await read(response);
    outcomes.add(found === undefined);
    if (found) check(found);
  });
  await fc.assert(property, runs(cases));
  expect(outcomes.size).toBe(2);
}

// The first use loads the library, which these tests also compress with.
beforeAll(() => decompress(4, Buffer.from('28b52ffd2000010000', 'hex')).then(() => {}));

test('a damaged fetch gives records or a clear error', async () => {
  const log = [around(records), marker(3, 1, 'commit'), storedBatch(4, ['x']), marker(5, 1, 'abort')];
  await fuzz(mutationsOf([Buffer.concat(log), Buffer.concat([...log, storedBatch(6, ['y'])])]), 2000);
});

test('so does a batch or a marker whose checksum is right', async () => {
  const resealed = (batch: Buffer) => {
    if (batch.length < At.attributes) return batch;
    batch.writeInt32BE(batch.length - 12, At.length);
    return seal(batch);
  };
  await fuzz(mutationsOf([around(records), marker(0, 1, 'abort')]).map(resealed), 3000);
});

test('damaged records are all given, in order, or refused', async () => {
  const batches = mutationsOf([records]).map((body) => around(body));
  await fuzz(batches, 3000, (found) => {
    const offsets = found.map(({ offset }) => offset);
    expect(offsets).toHaveLength(count);
    expect(offsets).toEqual([...new Set(offsets)].sort((a, b) => a - b));
  });
});

test.each<[string, number, (plain: Buffer) => Uint8Array]>([
  ['gzip', 1, (plain) => gzipSync(plain)],
  ['bare snappy', 2, (plain) => compressSync(plain)],
  ['framed snappy', 2, xerial],
  ['LZ4', 3, (plain) => compressFrameSync(plain)],
  ['zstd', 4, (plain) => zstd.compress(plain, 1)],
])('damaged %s gives records or a clear error, and harms no later batch', async (_, codec, compress) => {
  const good = Buffer.from(compress(records));
  const batches = mutationsOf([good]).map((body) => around(body, codec));
  await fuzz(batches, 600);
  expect(await read(around(good, codec))).toHaveLength(count);
});

test('a first batch that claims more bytes than came is refused, and not fetched for ever', async () => {
  const batch = around(records);
  batch.writeInt32BE(2 ** 30, At.length);
  expect(await read(batch)).toBeUndefined();
});

test('records past the count of their batch are not dropped in silence', async () => {
  const batch = around(records);
  batch.writeInt32BE(count - 1, At.count);
  expect(await read(seal(batch))).toBeUndefined();
});

test('millions of empty headers, which compress to almost nothing, are refused before they are made', () => {
  const out = new ByteWriter();
  out.varint(30_000_000);
  const headers = Buffer.concat([out.bytes.subarray(0, out.length)], 60_000_010);
  expect(() => readHeaders(headers, 0, headers.length)).toThrow('more than 100,000 headers');
});
