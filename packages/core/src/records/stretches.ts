import type { Log, TopicInfo } from '../log';
import { type RawRecord, rawRecordsOf } from './raw-record';

export interface Stretch {
  readonly records: readonly RawRecord[];
  readonly nextOffset: number;
}

/** The committed records below `end`. It waits for the transactions that are open there. */
export async function* stretchesOf(
  log: Log,
  { name, id }: TopicInfo,
  partition: number,
  offset: number,
  end: number,
): AsyncGenerator<Stretch> {
  for (let knownEndOffset = offset; offset < end;) {
    const chunk = await log.fetch({ topic: name, topicId: id, partition, offset, wait: true, knownEndOffset });
    const records = rawRecordsOf(chunk, offset).filter((record) => record.offset < end);
    ({ nextOffset: offset, endOffset: knownEndOffset } = chunk);
    if (records.length > 0) yield { records, nextOffset: Math.min(offset, end) };
  }
}
