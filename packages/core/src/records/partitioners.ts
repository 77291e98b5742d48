import { crc32 } from '@node-rs/crc32';

/** Picks a partition, from 0 to `partitions - 1`, for a key's bytes. It must always give one key the same answer. */
export type Partitioner = (key: Buffer, partitions: number) => number;

const SEED = 0x9747b28c;
const MIX = 0x5bd1e995;

/** The hash of Kafka's Java client, without its sign bit. A key's partition is this modulo the partition count. */
export function murmur2(bytes: Uint8Array, start: number, end: number): number {
  let hash = SEED ^ (end - start);
  let at = start;
  for (; at + 4 <= end; at += 4) {
    const word = Math.imul(bytes[at] | (bytes[at + 1] << 8) | (bytes[at + 2] << 16) | (bytes[at + 3] << 24), MIX);
    hash = Math.imul(hash, MIX) ^ Math.imul(word ^ (word >>> 24), MIX);
  }
  if (at < end) {
    for (let shift = 0; at < end; shift += 8) hash ^= bytes[at++] << shift;
    hash = Math.imul(hash, MIX);
  }
  hash = Math.imul(hash ^ (hash >>> 13), MIX);
  return (hash ^ (hash >>> 15)) & 0x7fffffff;
}

/**
 * Places keys as librdkafka does by default, and so Confluent's Python, Go and .NET clients. An empty key, which they
 * place at random, goes to partition 0, as with their `consistent` setting.
 */
export const crc32Partitioner: Partitioner = (key, partitions) => crc32(key) % partitions;
