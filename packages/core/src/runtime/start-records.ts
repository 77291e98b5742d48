import { json } from '../codecs/json';
import { nullable } from '../codecs/nullable';
import { decodeBuffer } from '../codecs/standalone';
import { text } from '../codecs/text';
import type { Log, TopicInfo } from '../log';
import type { Destinations } from '../output/destinations';
import { OutgoingRecords } from '../output/outgoing-records';
import { rawRecordsOf } from '../records/raw-record';
import { type Topic, topic } from '../topology/topic';

/**
 * Kafka forgets a group's offsets after a week without members, and at once when their topic is deleted. The app would
 * then look new and do everything again. So it notes each partition that it has ever begun, in a topic of its own.
 */
export type StartRecord =
  /** Keyed by topic and partition. */
  | { readonly version: 1; readonly topicId: string; readonly offset: number }
  /** Keyed by a changelog's name: its topic id. */
  | { readonly version: 1; readonly changelogId: string }
  /** Under `FIRST_START`: the partition count of each input when the app first ran. */
  | { readonly version: 1; readonly partitionCounts: Readonly<Record<string, number>> };

export const FIRST_START = 'first-start';

export function startsTopic(app: string): string {
  return `${app}.starts`;
}

export function startRecordsOf(app: string): Topic<string, StartRecord | null> {
  return topic(startsTopic(app), { key: text(), value: nullable(json<StartRecord>()) });
}

export function stageStartRecords(
  notes: readonly (readonly [string, StartRecord])[],
  app: string,
  destinations: Destinations,
  timestamp: number,
): OutgoingRecords {
  const records = new OutgoingRecords();
  for (const [key, value] of notes)
    records.addNew(destinations.routeTo(startRecordsOf(app)), { key, value, timestamp });
  return records;
}

export async function readStartRecords(
  log: Log,
  app: string,
  { name, id }: TopicInfo,
  upTo: 'stable' | 'end',
  signal?: AbortSignal,
): Promise<Map<string, StartRecord>> {
  const codecs = startRecordsOf(app);
  const partition = { topic: name, partition: 0 };
  const [[earliest], [end]] = await Promise.all([log.offsets([partition], 'earliest'), log.offsets([partition], upTo)]);
  const records = new Map<string, StartRecord>();
  for (let offset = earliest, knownEndOffset = end; offset < end;) {
    const chunk = await log.fetch({ ...partition, topicId: id, offset, wait: true, knownEndOffset, signal });
    for (const record of rawRecordsOf(chunk, offset)) {
      const key = decodeBuffer(codecs.key, record.key);
      const value = decodeBuffer(codecs.value, record.value);
      if (value) records.set(key, value);
      else records.delete(key);
    }
    ({ nextOffset: offset, endOffset: knownEndOffset } = chunk);
  }
  return records;
}
