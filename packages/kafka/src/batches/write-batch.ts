import { crc32c } from '@node-rs/crc32';
import { BATCH_HEADER_BYTES } from '@rxactly/core/log/index';
import { writeInt64 } from '../protocol/schema';
import type { PackedBatch } from './compress';
import { At, Attribute, LENGTH_END, MAGIC } from './header';

export interface ProducerEpoch {
  readonly producerId: number;
  readonly producerEpoch: number;
}

/** A transactional batch as its header and its records, which are not copied. */
export function writeBatch(
  batch: PackedBatch,
  epoch: ProducerEpoch,
  sequence: number,
): [header: Buffer, records: Buffer] {
  const records = batch.bytes.subarray(batch.start, batch.end);
  const header = Buffer.allocUnsafe(BATCH_HEADER_BYTES);
  writeInt64(header, At.baseOffset, 0);
  header.writeInt32BE(BATCH_HEADER_BYTES - LENGTH_END + records.length, At.length);
  header.writeInt32BE(-1, At.leaderEpoch);
  header.writeInt8(MAGIC, At.magic);
  header.writeInt16BE(Attribute.transactional | (batch.codec ?? 0), At.attributes);
  header.writeInt32BE(batch.count - 1, At.lastOffsetDelta);
  writeInt64(header, At.baseTimestamp, batch.baseTimestamp);
  writeInt64(header, At.maxTimestamp, batch.maxTimestamp);
  writeInt64(header, At.producerId, epoch.producerId);
  header.writeInt16BE(epoch.producerEpoch, At.producerEpoch);
  header.writeInt32BE(sequence, At.baseSequence);
  header.writeInt32BE(batch.count, At.count);
  header.writeUInt32BE(crc32c(records, crc32c(header.subarray(At.attributes))), At.crc);
  return [header, records];
}

/** Sequence numbers go back to 0 after 2^31 - 1. */
export function sequenceAfter(sequence: number, count: number): number {
  return (sequence + count) % 2 ** 31;
}
