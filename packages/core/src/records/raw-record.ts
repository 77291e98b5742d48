import { ByteWriter } from '../bytes/byte-writer';
import type { Chunk, OutgoingBatch, TopicPartition } from '../log';
import { BatchWriter } from './batch-writer';
import { type HeadersInit, RecordHeaders, writeHeaders } from './headers';
import { readHeaders, RecordCursor } from './record-cursor';

/** A record as plain bytes, for code that is off the hot path. */
export interface RawRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
  readonly timestamp: number;
  readonly headers: RecordHeaders;
  readonly offset: number;
}

export interface RawRecordInit {
  readonly key?: Uint8Array | null;
  readonly value: Uint8Array | null;
  readonly timestamp: number;
  readonly headers?: HeadersInit;
}

export function rawRecordsOf(chunk: Pick<Chunk, 'batches'>, fromOffset = 0): RawRecord[] {
  const records: RawRecord[] = [];
  for (const at = new RecordCursor(chunk.batches, fromOffset); at.next();) {
    records.push({
      key: at.keyLength < 0 ? null : at.bytes.subarray(at.keyStart, at.keyStart + at.keyLength),
      value: at.valueLength < 0 ? null : at.bytes.subarray(at.valueStart, at.valueStart + at.valueLength),
      timestamp: at.timestamp,
      headers: readHeaders(at.bytes, at.headersStart, at.recordEnd),
      offset: at.offset,
    });
  }
  return records;
}

export function batchesOf(
  to: TopicPartition,
  records: Iterable<RawRecordInit>,
  maxBatchBytes = 1_000_000,
): OutgoingBatch[] {
  const writer = new BatchWriter(to.topic, to.partition, maxBatchBytes);
  const body = new ByteWriter();
  for (const { key, value, timestamp, headers } of records) {
    body.length = 0;
    for (const field of [key, value]) {
      body.varint(field ? field.length : -1);
      if (field) body.copy(field);
    }
    writeHeaders(RecordHeaders.from(headers), body);
    writer.append(timestamp, body, 0, body.length);
  }
  return writer.finish();
}
