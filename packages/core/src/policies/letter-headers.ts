import { messageOf, type RecordError } from '../errors';
import { RecordHeaders } from '../records/headers';
import type { Input } from '../records/stream-record';

/** The first of our headers, which follow the record's own. Its value is the version of this format. */
const MARK = 'rxactly.letter';
const VERSION = '1';
const LONGEST_MESSAGE = 1000;

/** Where a dead letter came from, and what it takes to put it back as it was. */
export interface Origin {
  readonly topic: string;
  readonly partition: number;
  readonly timestamp: number;
  readonly headers: RecordHeaders;
  readonly isTruncated: boolean;
}

export function letterHeaders(input: Input, error: RecordError, isTruncated: boolean): RecordHeaders {
  return (isTruncated ? RecordHeaders.none : input.readHeaders()).concat({
    [MARK]: VERSION,
    'rxactly.error': messageOf(error.cause).slice(0, LONGEST_MESSAGE),
    'rxactly.topology': error.topology,
    'rxactly.step': error.step,
    'rxactly.topic': error.topic,
    'rxactly.partition': String(error.partition),
    'rxactly.offset': String(error.offset),
    'rxactly.timestamp': String(input.timestamp),
    'rxactly.attempts': String(input.attempt),
    'rxactly.truncated': isTruncated ? 'true' : undefined,
  });
}

/** Nothing for a record that is no dead letter. */
export function originOf({ entries }: RecordHeaders): Origin | undefined {
  const start = entries.findLastIndex(([name]) => name === MARK);
  const ours = new RecordHeaders(entries.slice(start));
  const topic = ours.get('rxactly.topic');
  const [partition, timestamp] = ['rxactly.partition', 'rxactly.timestamp'].map((name) =>
    Number(ours.get(name) || NaN),
  );
  if (ours.get(MARK) !== VERSION || !topic || ![partition, timestamp].every(Number.isSafeInteger)) return undefined;
  const headers = new RecordHeaders(entries.slice(0, start));
  return { topic, partition, timestamp, headers, isTruncated: ours.get('rxactly.truncated') !== undefined };
}
