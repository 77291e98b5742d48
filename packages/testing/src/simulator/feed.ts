import type { Message } from '@rxactly/core/app/draft';
import type { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { batchesOf } from '@rxactly/core/records/raw-record';
import { type Clock, sleep } from '@rxactly/core/time/clock';
import type { Topic } from '@rxactly/core/topology/topic';
import type { EmbeddedTopics, PlacedRecord } from '../harness/embedded-topics';
import type { Random } from './random';

export interface Sent {
  readonly topic: Topic;
  readonly message: Message<unknown, unknown>;
}

export interface Burst {
  readonly at: number;
  readonly records: PlacedRecord[];
}

const MOST_BURSTS = 30;

/** Spreads the messages over a span of time, in order. One without a timestamp gets the time of its burst. */
export async function planBursts(
  sent: readonly Sent[],
  { from, forMs }: { from: number; forMs: number },
  topics: EmbeddedTopics,
  random: Random,
): Promise<Burst[]> {
  const times = Array.from({ length: MOST_BURSTS }, () => from + random.integer(0, forMs));
  const sendTimes = sent.map(() => random.pick(times)).sort((a, b) => a - b);
  const bursts: Burst[] = [];
  for (const [index, { topic, message }] of sent.entries()) {
    const at = sendTimes[index];
    if (bursts.at(-1)?.at !== at) bursts.push({ at, records: [] });
    bursts.at(-1)!.records.push(...(await topics.encode(topic, [message], at)));
  }
  return bursts;
}

/** Writes some bursts in a transaction, and some after an aborted copy, which shows as a duplicate if it is read. */
export async function feed(
  bursts: readonly Burst[],
  { cluster, topics, clock }: { cluster: EmbeddedCluster; topics: EmbeddedTopics; clock: Clock },
  random: Random,
): Promise<void> {
  const log = cluster.client({ name: 'input' });
  const write = async (records: readonly PlacedRecord[], outcome: 'commit' | 'abort'): Promise<void> => {
    // No time passes between taking the id and opening the transaction, so the id cannot expire.
    const producer = await log.producer(`input-${clock.now()}-${outcome}`, 60_000);
    await producer.produce(records.flatMap((record) => batchesOf(record, [record])));
    await producer.end(outcome);
  };
  for (const { at, records } of bursts) {
    await sleep(clock, at - clock.now());
    if (random.chance(0.1)) await write(records, 'abort');
    if (random.chance(0.1)) await write(records, 'commit');
    else topics.append(records);
  }
}
