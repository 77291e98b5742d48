import { ByteWriter } from '../bytes/byte-writer';
import { CodecError } from '../errors';
import type { Codec } from './codec';

/** For absent bytes that meet a codec which is not nullable. */
export function tombstoneError(): CodecError {
  return new CodecError(
    'The record is a tombstone: it has no value. Wrap the codec in nullable(...) to read it as null.',
  );
}

/** For a `null` that meets a codec which is not nullable. */
export function nullValueError(): CodecError {
  return new CodecError('The value is null. Wrap the codec in nullable(...) to write it as a tombstone.');
}

/** Encodes one value into a buffer of its own, or `null` for a tombstone. */
export function encodeToBuffer<T>(codec: Codec<T>, value: T): Buffer | null {
  if (value === null) {
    if (codec.isNullable) return null;
    throw nullValueError();
  }
  const out = spare ?? new ByteWriter();
  spare = undefined; // A codec may call this function itself.
  out.length = 0;
  codec.encode(value, out);
  if (out.bytes.length <= LARGEST_SPARE) spare = out;
  return out.toBuffer();
}

const LARGEST_SPARE = 65_536;
let spare: ByteWriter | undefined;

export function decodeBuffer<T>(codec: Codec<T>, bytes: Buffer | null): T {
  if (bytes !== null) return codec.decode(bytes, 0, bytes.length);
  if (codec.isNullable) return null as T;
  throw tombstoneError();
}
