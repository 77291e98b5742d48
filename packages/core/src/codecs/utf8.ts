import { isUtf8 } from 'node:buffer';
import { CodecError } from '../errors';

/** What `toString` calls, once it has looked at its arguments. */
const { utf8Slice } = Buffer.prototype as { utf8Slice: (this: Buffer, start: number, end: number) => string };

/** Up to here a loop beats the fixed cost of a native call. */
const SHORT_TEXT = 32;
/** One reusable list of character codes for each length. */
const CODES = Array.from({ length: SHORT_TEXT + 1 }, (_, length) => Array.from({ length }, () => 0));

/** Node turns each invalid sequence into U+FFFD, which would make different keys equal. */
export function readUtf8(bytes: Buffer, start: number, end: number): string {
  if (end - start <= SHORT_TEXT) {
    const codes = CODES[end - start];
    let seen = 0;
    for (let index = 0; index < codes.length; index++) seen |= codes[index] = bytes[start + index];
    if (seen < 0x80) return String.fromCharCode.apply(null, codes);
  }
  const text = utf8Slice.call(bytes, start, end);
  if (text.includes('\ufffd') && !isUtf8(bytes.subarray(start, end))) {
    throw new CodecError('The bytes are not valid UTF-8. Use the codec that they were written with, or bytes().');
  }
  return text;
}
