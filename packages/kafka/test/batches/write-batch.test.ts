import { batchesOf } from '@rxactly/core/records/raw-record';
import { expect, test } from 'vitest';
import { ROUND_BYTES, roundsOf } from '../../src/batches/rounds';
import { sequenceAfter, writeBatch } from '../../src/batches/write-batch';
import { place } from './stored-batch';

function slowCrc32c(bytes: Buffer) {
  let crc = ~0;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0x82f63b78 : 0);
  }
  return ~crc >>> 0;
}

const [batch] = batchesOf(
  place,
  [2 ** 40, 2 ** 40 + 5].map((timestamp) => ({ value: Buffer.from('v'), timestamp })),
);

test('puts a transactional header before the records, and does not copy them', () => {
  const [header, records] = writeBatch(batch, { producerId: 2 ** 33 + 7, producerEpoch: 9 }, 300);
  const checked = '0010 00000001 0000010000000000 0000010000000005 0000000200000007 0009 0000012c 00000002'.replaceAll(
    ' ',
    '',
  );
  const crc = slowCrc32c(Buffer.concat([Buffer.from(checked, 'hex'), records]))
    .toString(16)
    .padStart(8, '0');
  expect(header.toString('hex')).toBe(`0000000000000000 00000041 ffffffff 02 ${crc} ${checked}`.replaceAll(' ', ''));
  expect(records.buffer).toBe(batch.bytes.buffer);
});

test('counts sequence numbers by records, and wraps them to 0 after 2^31 - 1', () => {
  expect([
    sequenceAfter(0, 3),
    sequenceAfter(2 ** 31 - 2, 1),
    sequenceAfter(2 ** 31 - 1, 1),
    sequenceAfter(2 ** 31 - 2, 5),
  ]).toEqual([3, 2 ** 31 - 1, 0, 3]);
});

test('sends one batch per partition at a time, in order', () => {
  expect(roundsOf([0, 0, 1, 0, 2, 1].map((partition) => ({ ...batch, partition })))).toEqual([[0, 2, 4], [1, 5], [3]]);
});

test('bounds the size of a round', () => {
  const large = [0, 1, 2, 3, 2].map((partition) => ({ ...batch, partition, start: 0, end: ROUND_BYTES / 2 }));
  expect(roundsOf(large)).toEqual([[0, 1], [2, 3], [4]]);
});
