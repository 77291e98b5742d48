import { ByteWriter, varintSize, writeVarint } from '../bytes/byte-writer';
import type { OutgoingBatch } from '../log';
import { BatchWriter, largestBody } from '../records/batch-writer';
import type { Changelog, Copy } from './copy';
import { copyBytes, Span } from './keys/span';

/** The lengths of the key and the value, and the count of headers. */
const BODY_OVERHEAD_BYTES = 3 + 5 + 1;
const key = new Span();
const value = new Span();

/** The most bytes that a key and its value can have together. */
export function largestEntry(changelog: Changelog): number {
  return largestBody(changelog.maxBatchBytes) - BODY_OVERHEAD_BYTES;
}

/** One record for each key that the finished slices changed. */
export function changelogBatches(copy: Copy, timestamp: number): OutgoingBatch[] {
  const { arena } = copy.table;
  const { topic, maxBatchBytes } = copy.changelog;
  const end = copy.finished.at;
  const writer = new BatchWriter(topic.name, copy.partition, maxBatchBytes, new ByteWriter(end - copy.sealed.at, true));
  for (let entry = copy.sealed.at; entry < end; entry += arena.size(entry)) {
    if (!arena.isNewestBelow(entry, end)) continue;
    writeEntry(arena.key(entry, key), arena.value(entry, value), timestamp, writer);
  }
  return writer.finish();
}

function writeEntry(key: Span, value: Span, timestamp: number, writer: BatchWriter): void {
  const valueBytes = Math.max(value.length, 0);
  const bodyLength = varintSize(key.length) + key.length + varintSize(value.length) + valueBytes + 1;
  const start = writer.appendBlank(timestamp, bodyLength);
  const { bytes, view } = writer.out;
  let to = writeVarint(bytes, start, key.length);
  copyBytes(key.view, key.start, key.length, view, to);
  to = writeVarint(bytes, to + key.length, value.length);
  copyBytes(value.view, value.start, valueBytes, view, to);
  bytes[to + valueBytes] = 0;
}
