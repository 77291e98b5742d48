import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import { ConfigError } from '@rxactly/core/errors';
import type { RecordBatch } from '@rxactly/core/log/index';
import { MAX_BATCH_BYTES } from './decompress';
import { loadZstd } from './zstd';

/** In the order of Kafka's codec numbers. */
const COMPRESSIONS = ['none', 'gzip', 'snappy', 'lz4', 'zstd'] as const;
export type Compression = (typeof COMPRESSIONS)[number];

/** A batch whose bytes may be compressed. */
export type PackedBatch<B extends RecordBatch = RecordBatch> = B & { readonly codec?: number };

/** Below this there is little to save, and a commit of a few records would wait for another thread. */
const LEAST_BYTES = 1024;

/** All but zstd work on other threads. */
const COMPRESSORS: Readonly<Record<Exclude<Compression, 'none'>, (plain: Buffer) => Promise<Uint8Array>>> = {
  gzip: promisify(gzip),
  snappy: async (plain) => (await import('snappy')).compress(plain),
  lz4: async (plain) => (await import('lz4-napi')).compressFrame(plain),
  zstd: async (plain) => (await loadZstd()).compress(plain),
};

export function checkCompression(compression: Compression = 'none'): void {
  if (!COMPRESSIONS.includes(compression))
    throw new ConfigError("compression must be 'none', 'gzip', 'snappy', 'lz4' or 'zstd'.");
}

/** A batch never grows, so it stays within its topic's limit. Nor is one made that our own reader would refuse. */
export async function compress<B extends RecordBatch>(batch: B, compression: Compression): Promise<PackedBatch<B>> {
  const size = batch.end - batch.start;
  if (compression === 'none' || size < LEAST_BYTES || size > MAX_BATCH_BYTES / 2) return batch;
  const { buffer, byteOffset, length } = await COMPRESSORS[compression](batch.bytes.subarray(batch.start, batch.end));
  if (length >= size) return batch;
  const bytes = Buffer.from(buffer, byteOffset, length);
  return { ...batch, bytes, start: 0, end: length, codec: COMPRESSIONS.indexOf(compression) };
}
