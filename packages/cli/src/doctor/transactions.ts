import { setTimeout as sleep } from 'node:timers/promises';
import type { Position } from '@rxactly/core/log/index';
import { spanText } from '../times';
import type { Finding } from './finding';
import type { Patient } from './patient';

const POLL_MS = 200;

/** Watches the transactions that are open now, until they have ended or the patience has. */
export async function checkOpenTransactions({ cluster, topics }: Patient, patienceMs: number): Promise<Finding[]> {
  const { log, inspect } = cluster;
  const distinct = [...new Map(topics.map((topic) => [topic.name, topic])).values()];
  const partitions = distinct
    .filter(({ role }) => role !== 'kafka')
    .flatMap(({ name, partitions }) =>
      partitions.filter(({ leaderId }) => leaderId >= 0).map(({ partition }) => ({ topic: name, partition })),
    );
  const ends = await log.offsets(partitions, 'end');
  const stable = await log.offsets(partitions, 'stable');
  let open: Position[] = partitions
    .map((partition, index) => ({ ...partition, offset: stable[index] }))
    .filter(({ offset }, index) => offset < ends[index]);
  for (const deadline = Date.now() + patienceMs; open.length > 0 && Date.now() < deadline;) {
    await sleep(POLL_MS);
    const now = await log.offsets(open, 'stable');
    open = open.filter(({ offset }, index) => offset === now[index]);
  }
  return Promise.all(
    open.map(async (position): Promise<Finding> => {
      const { topic, partition, offset } = position;
      const holder = await inspect.holderOf(position);
      const place = `--topic ${topic} --partition ${partition}`;
      return {
        check: 'open-transaction',
        level: 'error',
        message:
          `A transaction${holder === undefined ? '' : ` of "${holder}"`} has been open for over ${spanText(patienceMs)} ` +
          `in topic "${topic}", partition ${partition}. Readers cannot get past offset ${offset}.`,
        remedy:
          holder === undefined
            ? `Its producer has to end it. If kafka-transactions.sh find-hanging ${place} lists it, none will: ` +
              `then run kafka-transactions.sh abort ${place} --start-offset ${offset}`
            : 'Restart that producer, or wait for its transaction.timeout.ms to pass.',
      };
    }),
  );
}
