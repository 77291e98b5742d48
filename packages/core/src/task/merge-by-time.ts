import type { Input } from '../records/stream-record';
import type { PartitionReader } from './partition-reader';

/**
 * Takes the oldest record at hand, or the earlier reader's in a tie. While a partition with a backlog has nothing at
 * hand, nothing is taken, so that a replay merges as the live run did.
 */
export function takeOldest(readers: readonly PartitionReader[]): Input | undefined {
  let oldest: Input | undefined;
  let from: PartitionReader | undefined;
  for (let index = 0; index < readers.length; index++) {
    const reader = readers[index];
    const head = reader.peek();
    if (head === undefined) {
      if (reader.isBehind) return undefined;
    } else if (oldest === undefined || head.timestamp < oldest.timestamp) {
      oldest = head;
      from = reader;
    }
  }
  from?.skip();
  return oldest;
}
