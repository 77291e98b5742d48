import type { OutgoingBatch } from '@rxactly/core/log/index';
import { keyOf } from '../protocol/partitions';

/** A round ends with the batch that takes it past this. A broker takes 100 MB in one request by default. */
export const ROUND_BYTES = 16 * 2 ** 20;

/** A request holds one batch per partition. Gives the batches' indexes, in rounds that keep each partition's order. */
export function roundsOf(batches: readonly OutgoingBatch[]): number[][] {
  const rounds: { indexes: number[]; bytes: number }[] = [];
  const nextRound = new Map<string, number>();
  let firstWithRoom = 0;
  for (const [index, batch] of batches.entries()) {
    while (rounds[firstWithRoom]?.bytes >= ROUND_BYTES) firstWithRoom++;
    let round = Math.max(firstWithRoom, nextRound.get(keyOf(batch)) ?? 0);
    while (rounds[round]?.bytes >= ROUND_BYTES) round++;
    rounds[round] ??= { indexes: [], bytes: 0 };
    rounds[round].indexes.push(index);
    rounds[round].bytes += batch.end - batch.start;
    nextRound.set(keyOf(batch), round + 1);
  }
  return rounds.map((round) => round.indexes);
}
