import type { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import { CodecError } from '@rxactly/core/errors';
import { uuidText } from '../avro/logical-types';
import type { SchemaId } from './registry-client';

/** A zero, then the schema id in four bytes. */
export const PREFIX_BYTES = 5;
/** A one, then a GUID. */
const GUID_BYTES = 17;

export const ID_HEADERS = { key: '__key_schema_id', value: '__value_schema_id' } as const;

export function writePrefix(id: number, out: ByteWriter): void {
  out.reserve(PREFIX_BYTES);
  out.bytes[out.length] = 0;
  out.view.setInt32(out.length + 1, id);
  out.length += PREFIX_BYTES;
}

export function readPrefix(bytes: Buffer, start: number, end: number): number {
  if (end - start < PREFIX_BYTES) throw notFramed(`there are only ${end - start}`);
  if (bytes[start] !== 0) {
    throw notFramed(bytes[start] === 0x7b ? 'they look like plain JSON, which json() reads' : 'the first is not zero');
  }
  const id = (bytes[start + 1] << 24) | (bytes[start + 2] << 16) | (bytes[start + 3] << 8) | bytes[start + 4];
  if (id <= 0) throw notFramed('they name no possible schema id. Are they an integer, which int64() reads?');
  return id;
}

/** After the id, a header holds Protobuf's message indexes, if any. */
export function readIdHeader(header: Buffer): { id: SchemaId; rest: Buffer } {
  if (header[0] === 1 && header.length >= GUID_BYTES) {
    return { id: uuidText(header.subarray(1, GUID_BYTES)), rest: header.subarray(GUID_BYTES) };
  }
  if (header[0] !== 0 || header.length < PREFIX_BYTES) throw new CodecError('The schema id header is malformed.');
  return { id: readPrefix(header, 0, header.length), rest: header.subarray(PREFIX_BYTES) };
}

function notFramed(why: string): CodecError {
  return new CodecError(`The bytes lack the Schema Registry's framing: ${why}${why.endsWith('?') ? '' : '.'}`);
}
