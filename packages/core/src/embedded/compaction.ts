import { RecordCursor } from '../records/record-cursor';
import type { Partition } from './partition';

/** Keeps the last committed record of each key below the stable offset. Offsets stay as they were, with gaps. */
export function compact(partition: Partition, dropsTombstones: boolean): void {
  const { stableOffset } = partition;
  const seen = new Set<string>();
  for (const entry of partition.entries.toReversed()) {
    const { batch } = entry;
    if (!batch || entry.nextOffset > stableOffset) continue;
    entry.batch = undefined;
    if (entry.transaction?.outcome === 'abort') continue;

    const records = [];
    for (let at = new RecordCursor([batch], 0), start = batch.start; at.next(); start = at.recordEnd) {
      if (at.keyLength < 0) continue;
      const key = at.bytes.toString('latin1', at.keyStart, at.keyStart + at.keyLength);
      records.push({ key, isTombstone: at.valueLength < 0, bytes: at.bytes.subarray(start, at.recordEnd) });
    }
    const kept: Buffer[] = [];
    for (const { key, isTombstone, bytes } of records.reverse()) {
      if (!seen.has(key) && !(isTombstone && dropsTombstones)) kept.push(bytes);
      seen.add(key);
    }
    const bytes = Buffer.concat(kept.reverse());
    if (kept.length > 0) entry.batch = { ...batch, bytes, start: 0, end: bytes.length, count: kept.length };
  }
}
