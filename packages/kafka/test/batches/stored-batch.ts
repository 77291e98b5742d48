import { crc32c } from '@node-rs/crc32';
import { batchesOf } from '@rxactly/core/records/raw-record';
import { compressSync } from 'snappy';
import { At, Attribute } from '../../src/batches/header';
import { writeBatch } from '../../src/batches/write-batch';
import { writeInt64 } from '../../src/protocol/schema';

export const place = { topic: 'orders', partition: 3 };

interface Options {
  producerId?: number;
  attributes?: number;
  leaderEpoch?: number;
  key?: Buffer;
  compress?: (records: Buffer) => Uint8Array;
}

/** A batch as a broker keeps it. */
export function storedBatch(offset: number, values: string[], options: Options = {}) {
  const { producerId = 1, attributes = Attribute.transactional, leaderEpoch = 0, key, compress } = options;
  const [batch] = batchesOf(
    place,
    values.map((value) => ({ key, value: Buffer.from(value), timestamp: 1000 })),
    Infinity,
  );
  const [header, records] = writeBatch(batch, { producerId, producerEpoch: 0 }, 0);
  const bytes = Buffer.concat([header, compress?.(records) ?? records]);
  writeInt64(bytes, At.baseOffset, offset);
  bytes.writeInt32BE(bytes.length - 12, At.length);
  bytes.writeInt32BE(leaderEpoch, At.leaderEpoch);
  bytes.writeInt16BE(attributes, At.attributes);
  return seal(bytes);
}

export function marker(offset: number, producerId: number, outcome: 'abort' | 'commit') {
  const key = Buffer.of(0, 0, 0, outcome === 'abort' ? 0 : 1);
  return storedBatch(offset, ['\0\0\0\0\0\0'], {
    producerId,
    key,
    attributes: Attribute.transactional | Attribute.control,
  });
}

export function seal(batch: Buffer) {
  batch.writeUInt32BE(crc32c(batch.subarray(At.attributes)), At.crc);
  return batch;
}

/** Snappy as Java frames it. */
export function xerial(plain: Buffer) {
  const parts: Buffer[] = [Buffer.from('82534e41505059000000000100000001', 'hex')];
  for (let at = 0; at < plain.length; at += 32_768) {
    const block = compressSync(plain.subarray(at, at + 32_768));
    const size = Buffer.alloc(4);
    size.writeUInt32BE(block.length);
    parts.push(size, block);
  }
  return Buffer.concat(parts);
}
