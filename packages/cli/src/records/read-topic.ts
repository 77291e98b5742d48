import type { Log, TopicInfo, TopicPartition } from '@rxactly/core/log/index';
import type { RawRecord } from '@rxactly/core/records/raw-record';
import { stretchesOf } from '@rxactly/core/records/stretches';

/** A partition, and the offsets between which its committed records lie. */
export interface Range extends TopicPartition {
  readonly info: TopicInfo;
  readonly start: number;
  readonly end: number;
}

export async function rangesOf(log: Log, topics: readonly TopicInfo[]): Promise<Range[]> {
  const partitions = topics.flatMap((info) =>
    Array.from({ length: info.partitions }, (_, partition) => ({ topic: info.name, partition, info })),
  );
  if (partitions.length === 0) return [];
  const starts = await log.offsets(partitions, 'earliest');
  const ends = await log.offsets(partitions, 'stable');
  return partitions.map((partition, index) => ({ ...partition, start: starts[index], end: ends[index] }));
}

export async function* recordsIn(
  log: Log,
  { info, partition, start, end }: Range,
): AsyncGenerator<readonly RawRecord[]> {
  for await (const { records } of stretchesOf(log, info, partition, start, end)) yield records;
}

/** Markers, aborted records and compaction leave gaps among the offsets, so it steps back ever further. */
export async function lastRecords(
  log: Log,
  range: Range,
  count: number,
  isWanted: (record: RawRecord) => boolean = () => true,
): Promise<RawRecord[]> {
  let found: RawRecord[] = [];
  for (let { end } = range, step = 2 * count; found.length < count && end > range.start; step *= 4) {
    const start = Math.max(range.start, end - step);
    let earlier: RawRecord[] = [];
    for await (const records of recordsIn(log, { ...range, start, end }))
      earlier = earlier.concat(records.filter(isWanted)).slice(-count);
    found = earlier.concat(found).slice(-count);
    end = start;
  }
  return found;
}
