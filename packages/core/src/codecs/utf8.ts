import { isUtf8 } from 'node:buffer';
import { CodecError } from '../errors';

/** What `toString` calls, once it has looked at its arguments. */
const { utf8Slice } = Buffer.prototype as { utf8Slice: (this: Buffer, start: number, end: number) => string };

/** Node turns each invalid sequence into U+FFFD, which would make different keys equal. */
export function readUtf8(bytes: Buffer, start: number, end: number): string {
  const text = utf8Slice.call(bytes, start, end);
  if (text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end))) {
    throw new CodecError('The bytes are not valid UTF-8. Use the codec that they were written with, or bytes().');
  }
  return text;
}
