import { isUint8Array } from 'node:util/types';
import type { Codec } from './codec';
import { wrongTypeError } from './error-wording';

const BYTES: Codec<Buffer> = {
  format: 'bytes',
  decode(source, start, end) {
    const copy = Buffer.allocUnsafe(end - start);
    source.copy(copy, 0, start, end);
    return copy;
  },
  encode(value, out) {
    if (!isUint8Array(value)) throw wrongTypeError('bytes()', 'a Buffer or a Uint8Array', value);
    out.copy(value);
  },
};

/** The bytes as they are. Each value is a copy, which you may keep or change. */
export function bytes(): Codec<Buffer> {
  return BYTES;
}
