/// <reference lib="es2024.string" />
import { CodecError } from '../errors';
import type { Codec } from './codec';
import { wrongTypeError } from './error-wording';
import { readUtf8 } from './utf8';

const TEXT: Codec<string> = {
  format: 'text',
  decode: readUtf8,
  encode(value, out) {
    if (typeof value !== 'string') throw wrongTypeError('text()', 'a string', value);
    const start = out.length;
    out.text(value);
    if (out.length - start !== value.length && !value.isWellFormed()) {
      throw new CodecError(
        'The text holds half of a surrogate pair, which UTF-8 cannot hold. Was it cut in the middle of an emoji?',
      );
    }
  },
};

/** UTF-8, as Kafka's `StringSerializer` writes it. What is not valid Unicode is refused, never replaced. */
export function text(): Codec<string> {
  return TEXT;
}
