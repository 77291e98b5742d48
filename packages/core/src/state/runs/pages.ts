import { crc32c } from '@node-rs/crc32';
import { ByteWriter } from '../../bytes/byte-writer';
import { messageOf, RxactlyError } from '../../errors';
import type { OpenDisk, PageChange } from '../disk';
import { stateCodec } from '../state-codec';

export const HEADER_PAGE = 0;
export const FIRST_MANIFEST_PAGE = 1;
export const FIRST_SUMMARY_PAGE = 2 ** 32;
export const FIRST_BLOCK_PAGE = 2 ** 46;
export const BLOCKS_PER_SEGMENT = 64;
export const CHECKSUM_BYTES = 4;

export class DamagedPage extends RxactlyError {
  override name = 'DamagedPage';
}

export function blockPage(segment: number, block: number): number {
  return FIRST_BLOCK_PAGE + segment * BLOCKS_PER_SEGMENT + block;
}

/** Ends the bytes with a checksum that also covers the page's number. */
export function pageOf(page: number, content: ByteWriter): PageChange {
  const { length } = content;
  const bytes = Buffer.allocUnsafe(length + CHECKSUM_BYTES);
  content.bytes.copy(bytes, 0, 0, length);
  bytes.writeUInt32LE(checksum(page, bytes, length), length);
  return [page, bytes];
}

export function readPage(disk: OpenDisk, page: number, into = new ByteWriter(0)): ByteWriter {
  let bytes: Uint8Array | undefined;
  try {
    bytes = disk.read(page);
  } catch (cause) {
    throw new DamagedPage(`page ${page} cannot be read: ${messageOf(cause)}`, { cause });
  }
  if (!bytes || bytes.length < CHECKSUM_BYTES) throw new DamagedPage(`page ${page} is missing`);
  into.length = 0;
  into.reserve(bytes.length);
  into.bytes.set(bytes);
  const length = (into.length = bytes.length - CHECKSUM_BYTES);
  if (into.view.getUint32(length, true) === checksum(page, into.bytes, length)) return into;
  throw new DamagedPage(`page ${page} fails its checksum`);
}

export function dataPageOf(page: number, data: unknown): PageChange {
  const content = new ByteWriter();
  stateCodec().encode(data, content);
  return pageOf(page, content);
}

export function readDataPage<T>(disk: OpenDisk, page: number): T {
  const { bytes, length } = readPage(disk, page);
  return stateCodec<T>().decode(bytes, 0, length);
}

function checksum(page: number, bytes: Buffer, length: number): number {
  return crc32c(new Uint8Array(bytes.buffer, bytes.byteOffset, length), page % 2 ** 32);
}
