import { ByteWriter, writeVarint } from '../bytes/byte-writer';
import type { OutgoingBatch } from '../log';
import { BatchWriter, largestBody } from '../records/batch-writer';
import type { Changelog, Copy } from './copy';
import { copyBytes, Span } from './keys/span';

/** The lengths of the key and the value, and the count of headers. */
const BODY_OVERHEAD_BYTES = 3 + 5 + 1;
const body = new ByteWriter();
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
    writeBody(arena.key(entry, key), arena.value(entry, value));
    writer.append(timestamp, body, 0, body.length);
  }
  return writer.finish();
}

function writeBody(key: Span, value: Span): void {
  body.length = 0;
  body.reserve(BODY_OVERHEAD_BYTES + key.length + value.length);
  const { bytes, view } = body;
  let to = writeVarint(bytes, 0, key.length);
  copyBytes(key.view, key.start, key.length, view, to);
  to = writeVarint(bytes, to + key.length, value.length);
  copyBytes(value.view, value.start, value.length, view, to);
  if (value.length > 0) to += value.length;
  bytes[to] = 0;
  body.length = to + 1;
}
