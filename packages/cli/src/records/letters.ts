import type { Log, TopicPartition } from '@rxactly/core/log/index';
import { existingTopic } from '@rxactly/core/output/destinations';
import { type Origin, originOf } from '@rxactly/core/policies/letter-headers';
import { progressTopic, resentUpTo } from '@rxactly/core/policies/resend';
import type { RawRecord } from '@rxactly/core/records/raw-record';
import { rangesOf, recordsIn } from './read-topic';

/** A record of a dead-letter topic. */
export interface Letter extends TopicPartition {
  readonly record: RawRecord;
  /** None if something else wrote the record. */
  readonly origin: Origin | undefined;
  /** A redrive has dealt with it. */
  readonly isDone: boolean;
}

export interface Cause {
  readonly topology: string;
  readonly step: string;
  readonly error: string;
  readonly attempts: number;
  readonly from: TopicPartition & { readonly offset: number; readonly timestamp: number };
}

export async function* lettersIn(log: Log, topics: readonly string[], withDone: boolean): AsyncGenerator<Letter> {
  for (const topic of topics) {
    const info = await existingTopic(log, topic);
    const done = await resentUpTo(log, info, (await log.describeTopics([progressTopic(topic).name])).at(0));
    for (const range of await rangesOf(log, [info])) {
      const { partition } = range;
      const start = Math.max(range.start, withDone ? 0 : done[partition]);
      for await (const records of recordsIn(log, { ...range, start })) {
        for (const record of records)
          yield { topic, partition, record, origin: originOf(record.headers), isDone: record.offset < done[partition] };
      }
    }
  }
}

export function causeOf({ headers }: RawRecord, { topic, partition, timestamp }: Origin): Cause {
  const field = (name: string): string => headers.get(`rxactly.${name}`) ?? '';
  return {
    topology: field('topology'),
    step: field('step'),
    error: field('error'),
    attempts: Number(field('attempts')),
    from: { topic, partition, offset: Number(field('offset')), timestamp },
  };
}

export function statusOf({ origin, isDone }: Letter): 'waiting' | 'resent' | 'truncated' | 'not a dead letter' {
  if (!origin) return 'not a dead letter';
  if (origin.isTruncated) return 'truncated';
  return isDone ? 'resent' : 'waiting';
}
