import * as zstd from '@bokuweb/zstd-wasm';
import { compressFrameSync } from 'lz4-napi';
import { gzipSync } from 'node:zlib';
import { compressSync } from 'snappy';
import { beforeAll, describe, expect, test } from 'vitest';
import { decompress, MAX_BATCH_BYTES } from '../../src/batches/decompress';
import { xerial } from './stored-batch';

/** Blocks that each repeat one byte 128 KiB times, in a frame that does not state its size. */
function unsizedZstd(size: number) {
  const blocks = Array.from({ length: size / 2 ** 17 }, () => Buffer.of(0x02, 0x00, 0x10, 0x78));
  blocks.at(-1)![0] |= 1;
  return Buffer.concat([Buffer.from('28b52ffd0058', 'hex'), ...blocks]);
}

const text = Buffer.from(Array.from({ length: 20_000 }, (_, index) => `order ${index * 7919}`).join());
const TOO_LARGE = 'decompresses to more than 64 MiB';

// The first use loads the library, which these tests also compress with.
beforeAll(() => decompress(4, unsizedZstd(2 ** 17)).then(() => {}));

describe.each<[string, number, (plain: Buffer) => Buffer]>([
  ['gzip', 1, (plain) => gzipSync(plain)],
  ['bare snappy', 2, (plain) => compressSync(plain)],
  ['framed snappy', 2, xerial],
  ['LZ4', 3, (plain) => compressFrameSync(plain)],
  ['LZ4 with checksums', 3, (plain) => compressFrameSync(plain, { blockChecksums: true, contentChecksum: true })],
  ['zstd', 4, (plain) => Buffer.from(zstd.compress(plain, 1))],
])('%s', (_, codec, compress) => {
  test('gives back what was compressed', async () => {
    for (const plain of [text, text.subarray(0, 3)])
      expect((await decompress(codec, compress(plain))).equals(plain)).toBe(true);
  });

  test('refuses a batch that grows past the limit', async () => {
    await expect(decompress(codec, compress(Buffer.alloc(MAX_BATCH_BYTES + 1)))).rejects.toThrow(TOO_LARGE);
  });

  test('refuses a batch that is cut off', async () => {
    await expect(decompress(codec, compress(text).subarray(0, -9))).rejects.toThrow();
  });
});

test('finds room for a zstd frame that does not state its size, up to the limit', async () => {
  expect((await decompress(4, unsizedZstd(MAX_BATCH_BYTES))).equals(Buffer.alloc(MAX_BATCH_BYTES, 'x'))).toBe(true);
  await expect(decompress(4, unsizedZstd(2 ** 32))).rejects.toThrow(TOO_LARGE);
});

test('refuses a second LZ4 frame where reading only the first would lose records', async () => {
  await expect(decompress(3, Buffer.concat([compressFrameSync(text), compressFrameSync(text)]))).rejects.toThrow(
    'one LZ4 frame',
  );
});
