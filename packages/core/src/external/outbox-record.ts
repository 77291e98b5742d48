import type { Message } from '../app/draft';
import { encodeToBuffer } from '../codecs/standalone';
import { ConfigError } from '../errors';
import { RecordHeaders } from '../records/headers';
import { checkTimestamp } from '../records/stream-record';
import type { Runtime } from '../runtime/runtime';
import type { Codecs } from '../topology/topic';
import type { OutboxRecord, SinkBatch } from './external';

/** The most that a length takes in a record. */
const LENGTH_BYTES = 5;

/** The codecs must be prepared. */
export function outboxRecordOf(
  topic: string,
  codecs: Codecs<unknown, unknown>,
  message: Message<unknown, unknown>,
  now: number,
): OutboxRecord {
  if (message?.value === undefined)
    throw new ConfigError(`A message for topic "${topic}" needs a value, as in { key, value }.`);
  const { key, value, headers, timestamp = now } = message;
  return {
    topic,
    key: key === null || key === undefined ? null : encodeToBuffer(codecs.key, key),
    value: encodeToBuffer(codecs.value, value),
    headers: RecordHeaders.from(headers),
    timestamp: checkTimestamp(Number(timestamp)),
  };
}

/** Encodes for the topics that an app has opened, and refuses what they would refuse. */
export function encoderFor({ destinations, clock }: Pick<Runtime, 'destinations' | 'clock'>): SinkBatch['encode'] {
  return (topic, message) => {
    const route = destinations.routeTo(topic);
    const record = outboxRecordOf(topic.name, route, message, clock.now());
    route.destination.check(sizeOf(record), record.key !== null, record.timestamp);
    return record;
  };
}

/** A few bytes more than it will take in Kafka. */
export function sizeOf({ key, value, headers }: OutboxRecord): number {
  let size = 3 * LENGTH_BYTES + (key?.length ?? 0) + (value?.length ?? 0);
  for (const [name, bytes] of headers.entries)
    size += 2 * LENGTH_BYTES + Buffer.byteLength(name) + (bytes?.length ?? 0);
  return size;
}
