import { crc32c } from '@node-rs/crc32';
import { ByteReader } from '@rxactly/core/bytes/byte-reader';
import { messageOf } from '@rxactly/core/errors';
import { BATCH_HEADER_BYTES, type Chunk, type FetchedBatch, LogError, type Position } from '@rxactly/core/log/index';
import { describePartition } from '../protocol/partitions';
import { exact, readInt64 } from '../protocol/schema';
import { decompress } from './decompress';
import { At, Attribute, LENGTH_END, MAGIC } from './header';

/** A chunk ends with the batch that takes its decompressed size past this. */
export const CHUNK_BYTES = 4 * 2 ** 20;
const ABORT_MARKER = 0;
/** In the first byte of an integer. */
const SIGN = 0x80;

export interface AbortedTransaction {
  readonly producerId: number;
  readonly firstOffset: number;
}

/** Follows which producers are inside an aborted transaction, along a partition's batches. */
class AbortFilter {
  /** The broker lists them in the order of their markers. The earliest start is last here. */
  private readonly ahead: AbortedTransaction[];
  private readonly aborting = new Set<number>();

  constructor(aborted: readonly AbortedTransaction[]) {
    this.ahead = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  }

  isAborted(producerId: number, lastOffset: number): boolean {
    const { ahead } = this;
    while (ahead.length > 0 && ahead[ahead.length - 1].firstOffset <= lastOffset)
      this.aborting.add(ahead.pop()!.producerId);
    return this.aborting.has(producerId);
  }

  passAbortMarker(producerId: number): void {
    this.aborting.delete(producerId);
  }
}

/** The committed batches in what a fetch from that position returned. A last batch that is cut off is left for the next. */
export async function readBatches(
  bytes: Buffer,
  aborted: readonly AbortedTransaction[],
  from: Position,
): Promise<Pick<Chunk, 'batches' | 'nextOffset' | 'leaderEpoch'>> {
  const batches: FetchedBatch[] = [];
  const filter = new AbortFilter(aborted);
  let nextOffset = from.offset;
  let leaderEpoch = -1;
  for (let at = 0, end, inflated = 0; at + LENGTH_END <= bytes.length && inflated < CHUNK_BYTES; at = end) {
    end = at + LENGTH_END + bytes.readInt32BE(at + At.length);
    // A broker sends the first batch whole or not at all, so fetching that again would never end.
    if (end > bytes.length && at > 0) break;
    const baseOffset = readInt64(bytes, at + At.baseOffset);
    try {
      checkBatch(bytes, at, end);
      const attributes = bytes.readInt16BE(at + At.attributes);
      const afterBatch = exact(baseOffset + bytes.readInt32BE(at + At.lastOffsetDelta) + 1);
      const count = bytes.readInt32BE(at + At.count);
      const producerId = readInt64(bytes, at + At.producerId);
      const isAborted = attributes & Attribute.transactional && filter.isAborted(producerId, afterBatch - 1);
      if (attributes & Attribute.control) {
        // Compaction can leave a marker's batch with no record in it.
        if (count > 0 && markerType(bytes, at, end) === ABORT_MARKER) filter.passAbortMarker(producerId);
      } else if (!isAborted && count > 0 && afterBatch > nextOffset) {
        const start = at + BATCH_HEADER_BYTES;
        const codec = attributes & Attribute.compression;
        const plain = codec === 0 ? undefined : await decompress(codec, bytes.subarray(start, end));
        inflated += plain?.length ?? 0;
        batches.push({
          bytes: plain ?? bytes,
          start: plain ? 0 : start,
          end: plain ? plain.length : end,
          count,
          baseOffset,
          baseTimestamp: readInt64(bytes, at + At.baseTimestamp),
          maxTimestamp: readInt64(bytes, at + At.maxTimestamp),
          isAppendTime: (attributes & Attribute.appendTime) !== 0,
        });
      }
      if (afterBatch <= nextOffset) continue;
      nextOffset = afterBatch;
      leaderEpoch = bytes.readInt32BE(at + At.leaderEpoch);
    } catch (cause) {
      // What came before it is delivered, and the next fetch fails on this batch.
      if (nextOffset > from.offset) break;
      const message = `The batch at offset ${baseOffset} of ${describePartition(from)} cannot be read: ${messageOf(cause)}`;
      throw new LogError('unusable', message, { cause, topic: from.topic, partition: from.partition });
    }
  }
  return { batches, nextOffset, leaderEpoch };
}

function checkBatch(bytes: Buffer, at: number, end: number): void {
  if (end > at + At.magic && bytes[at + At.magic] < MAGIC)
    throw new Error('it is in the format from before Kafka 0.11.');
  if (end > bytes.length) throw new Error('it claims more bytes than the broker sent.');
  if (end < at + BATCH_HEADER_BYTES || bytes[at + At.magic] !== MAGIC) throw new Error('its header is malformed.');
  if (crc32c(bytes.subarray(at + At.attributes, end)) !== bytes.readUInt32BE(at + At.crc)) {
    throw new Error("its checksum is wrong. The broker's disk or the network has damaged it.");
  }
  if ((bytes[at + At.baseOffset] | bytes[at + At.count] | bytes[at + At.lastOffsetDelta]) & SIGN)
    throw new Error('its header is malformed.');
}

/** The key of a marker is a version and a type, of two bytes each. */
function markerType(bytes: Buffer, at: number, end: number): number {
  const record = new ByteReader(bytes, at + BATCH_HEADER_BYTES);
  record.varint(); // size
  record.position++; // attributes
  record.varint(); // timestamp
  record.varint(); // offset
  if (record.varint() < 4 || record.position + 4 > end) throw new Error('its transaction marker is malformed.');
  return bytes.readInt16BE(record.position + 2);
}
