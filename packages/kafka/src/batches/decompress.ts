import { gunzipSync } from 'node:zlib';
import { loadZstd } from './zstd';

/** The most that one batch may decompress to. */
export const MAX_BATCH_BYTES = 64 * 2 ** 20;

type Decompressor = (compressed: Buffer) => Buffer;

/** By Kafka's codec number. A library is loaded when the first batch needs it. */
const LOADERS: Readonly<Record<number, () => Promise<Decompressor>>> = {
  1: async () => gunzip,
  2: async () => {
    const { uncompressSync } = await import('snappy');
    return (compressed) => unsnappy(compressed, (block) => uncompressSync(block) as Buffer);
  },
  3: async () => {
    const { decompressFrameSync } = await import('lz4-napi');
    return (compressed) => {
      checkSize(lz4SizeBound(compressed));
      return decompressFrameSync(compressed);
    };
  },
  4: async () => {
    const zstd = await loadZstd();
    return (compressed) => unzstd(compressed, (defaultHeapSize) => zstd.decompress(compressed, { defaultHeapSize }));
  },
};
const loaded: Record<number, Promise<Decompressor>> = {};

export async function decompress(codec: number, compressed: Buffer): Promise<Buffer> {
  if (!(codec in LOADERS)) throw new Error(`its compression type ${codec} is unknown.`);
  const decompressor = await (loaded[codec] ??= LOADERS[codec]());
  try {
    return decompressor(compressed);
  } catch (cause) {
    const isPastTheEnd = /^ERR_(OUT_OF_RANGE|BUFFER_OUT_OF_BOUNDS)$/.test(
      String((cause as NodeJS.ErrnoException).code),
    );
    throw isPastTheEnd ? new Error('its compressed records are cut off.', { cause }) : cause;
  }
}

function checkSize(size: number): void {
  if (size > MAX_BATCH_BYTES) {
    throw new Error(`it decompresses to more than ${MAX_BATCH_BYTES / 2 ** 20} MiB. Lower its producer's batch size.`);
  }
}

function gunzip(compressed: Buffer): Buffer {
  try {
    return gunzipSync(compressed, { maxOutputLength: MAX_BATCH_BYTES });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_BUFFER_TOO_LARGE') checkSize(Infinity);
    throw error;
  }
}

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** Java frames several blocks as the xerial library does. Other clients write one bare block. */
function unsnappy(compressed: Buffer, uncompress: Decompressor): Buffer {
  const blocks: Buffer[] = [];
  if (!XERIAL_MAGIC.equals(compressed.subarray(0, XERIAL_MAGIC.length))) blocks.push(compressed);
  else {
    for (let at = XERIAL_HEADER_BYTES; at < compressed.length;) {
      const end = at + 4 + compressed.readUInt32BE(at);
      if (end > compressed.length) throw new Error('a snappy block is cut off.');
      blocks.push(compressed.subarray(at + 4, (at = end)));
    }
  }
  checkSize(blocks.reduce((sum, block) => sum + snappySize(block), 0));
  return blocks.length === 1 ? uncompress(blocks[0]) : Buffer.concat(blocks.map(uncompress));
}

/** A block begins with its size, as an unsigned varint. */
function snappySize(block: Buffer): number {
  let size = 0;
  for (let at = 0; at < 5; at++) {
    size += (block.readUInt8(at) & 0x7f) * 0x80 ** at;
    if (block[at] < 0x80) break;
  }
  return size;
}

/** The library takes no limit, but a frame's blocks each have a largest size, and none grows more than 255 times. */
function lz4SizeBound(frame: Buffer): number {
  const flags = frame.readUInt8(4);
  const largestBlock = 2 ** (8 + 2 * ((frame.readUInt8(5) >> 4) & 7));
  const [blockChecksum, contentSize, contentChecksum, dictionaryId] = [
    flags & 16 && 4,
    flags & 8,
    flags & 4,
    flags & 1 && 4,
  ];
  let at = 7 + contentSize + dictionaryId;
  let bound = 0;
  for (let header; (header = frame.readInt32LE(at)) !== 0;) {
    const size = header & 0x7fffffff;
    bound += header < 0 ? size : Math.min(largestBlock, 255 * size);
    at += 4 + size + blockChecksum;
  }
  if (frame.readUInt32LE(0) !== 0x184d2204 || at + 4 + contentChecksum !== frame.length)
    throw new Error('it is not one LZ4 frame.');
  return bound;
}

/** The library makes room for the size that the frame states. Java's frames state none, so the room is found by trying. */
function unzstd(frame: Buffer, decompressInto: (room: number) => Uint8Array): Buffer {
  if (frame.readUInt32LE(0) !== 0xfd2fb528) throw new Error('it is not a zstd frame.');
  const flags = frame.readUInt8(4);
  const sizeAt = 5 + (flags & 0x20 ? 0 : 1) + [0, 1, 2, 4][flags & 3];
  if (flags >> 6 >= 2) checkSize(frame.readUInt32LE(sizeAt));
  if (flags >> 6 === 3) checkSize(frame.readUInt32LE(sizeAt + 4) * 2 ** 32);
  for (let room = Math.max(2 ** 20, 16 * frame.length); ; room *= 4) {
    try {
      const plain = decompressInto(Math.min(room, MAX_BATCH_BYTES));
      return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
    } catch (error) {
      const lacksRoom = error instanceof Error && error.message.endsWith('code -70') && (flags & 0xe0) === 0;
      if (!lacksRoom) throw error;
      checkSize(room + 1);
    }
  }
}
