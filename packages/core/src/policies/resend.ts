import { bytes } from '../codecs/bytes';
import { json } from '../codecs/json';
import { nullable } from '../codecs/nullable';
import { decodeBuffer } from '../codecs/standalone';
import { text } from '../codecs/text';
import { CodecError, ConfigError, messageOf } from '../errors';
import type { Log, TopicInfo } from '../log';
import { Destinations, existingTopic, prepareCodec } from '../output/destinations';
import { OutgoingRecords } from '../output/outgoing-records';
import type { RawRecord } from '../records/raw-record';
import { RecordKey } from '../records/record-key';
import { FlowRecord, Input } from '../records/stream-record';
import { stretchesOf } from '../records/stretches';
import { TRANSACTION_TIMEOUT_MS } from '../runtime/platform';
import type { Clock } from '../time/clock';
import { topic, type Topic } from '../topology/topic';
import { type Origin, originOf } from './letter-headers';

export interface ResendReport {
  readonly sent: number;
  /** What was passed over, by its place in the dead-letter topic. A later run does not look at it again. */
  readonly skipped: readonly SkippedLetter[];
}

export interface SkippedLetter {
  readonly partition: number;
  readonly offset: number;
  readonly reason: 'truncated' | 'not a dead letter';
}

/** Keyed by the dead-letter topic's id and a partition. A group's offsets would not do: they expire after a week. */
interface Progress {
  readonly version: 1;
  readonly offset: number;
}

const RAW = { key: bytes(), value: nullable(bytes()) };

/**
 * Writes each letter that no earlier run has sent to the topic and partition that it came from. Progress commits with
 * the letters, so after any failure it is safe to run again. Letters that arrive meanwhile are left for the next run.
 */
export async function resendLetters(topicName: string, log: Log, clock: Clock): Promise<ResendReport> {
  const progress = progressTopic(topicName);
  const { brokers } = await log.connect();
  const letters = await existingTopic(log, topicName);
  const config = { 'cleanup.policy': 'compact' };
  await log.createTopic({ name: progress.name, partitions: 1, replicas: Math.min(3, brokers), config });
  const partitions = Array.from({ length: letters.partitions }, (_, partition) => ({ topic: topicName, partition }));
  const [starts, ends] = await Promise.all([log.offsets(partitions, 'earliest'), log.offsets(partitions, 'end')]);
  const destinations = new Destinations(log, clock, prepareCodec);
  const report = { sent: 0, skipped: [] as SkippedLetter[] };

  /** Works for one epoch of the producer, and tells whether all is sent. */
  const sendTheRest = async (): Promise<boolean> => {
    // Before progress is read: this fences any other run, and settles its open transaction.
    const producer = await log.producer(progress.name, TRANSACTION_TIMEOUT_MS);
    const done = await resentUpTo(log, letters, await existingTopic(log, progress.name));
    for (const { partition } of partitions) {
      const key = `${letters.id}/${partition}`;
      const from = Math.max(done[partition], starts[partition]);
      for await (const { records, nextOffset } of stretchesOf(log, letters, partition, from, ends[partition])) {
        const staged = new OutgoingRecords();
        for (const letter of records) {
          const origin = originOf(letter.headers);
          if (origin && !origin.isTruncated) {
            await stage(letter, origin, destinations, staged);
            report.sent++;
          } else {
            const reason = origin ? 'truncated' : 'not a dead letter';
            report.skipped.push({ partition, offset: letter.offset, reason });
          }
        }
        const value: Progress = { version: 1, offset: nextOffset };
        staged.addNew(await destinations.open(progress), { key, value, timestamp: clock.now() });
        await producer.produce(staged.batches());
        await producer.end('commit');
        if (producer.isSpent) return false;
      }
    }
    return true;
  };
  while (!(await sendTheRest()));
  return report;
}

async function stage(
  letter: RawRecord,
  origin: Origin,
  destinations: Destinations,
  to: OutgoingRecords,
): Promise<void> {
  const { partition, timestamp, headers } = origin;
  const route = await destinations.open(topic(origin.topic, RAW));
  const refusal = `A dead letter cannot go back to topic "${origin.topic}", partition ${partition}`;
  if (partition >= route.destination.partitions) throw new ConfigError(`${refusal}: there is no such partition now.`);
  try {
    const key = letter.key && RecordKey.ofBytes(RAW.key, letter.key);
    const input = new Input({ topic: origin.topic, topicId: '', partition }, letter.offset, timestamp);
    to.add(route, new FlowRecord(input, key, letter.value, timestamp, headers), partition);
  } catch (cause) {
    throw new CodecError(`${refusal}. ${messageOf(cause)} Change that setting, and run this again.`, { cause });
  }
}

export function progressTopic(letters: string): Topic<string, Progress> {
  return topic(`${letters}.resent`, { key: text(), value: json<Progress>() });
}

/** For each partition of a dead-letter topic, the offset below which it has been sent back. `info` is its progress topic. */
export async function resentUpTo(log: Log, letters: TopicInfo, info: TopicInfo | undefined): Promise<number[]> {
  const offsets = info && (await readProgress(log, progressTopic(letters.name), info));
  return Array.from({ length: letters.partitions }, (_, partition) => offsets?.get(`${letters.id}/${partition}`) ?? 0);
}

async function readProgress(
  log: Log,
  progress: Topic<string, Progress>,
  info: TopicInfo,
): Promise<Map<string, number>> {
  const partition = [{ topic: info.name, partition: 0 }];
  const [[start], [end]] = await Promise.all([log.offsets(partition, 'earliest'), log.offsets(partition, 'end')]);
  const offsets = new Map<string, number>();
  for await (const { records } of stretchesOf(log, info, 0, start, end)) {
    for (const { key, value } of records)
      offsets.set(decodeBuffer(progress.key, key), decodeBuffer(progress.value, value).offset);
  }
  return offsets;
}
