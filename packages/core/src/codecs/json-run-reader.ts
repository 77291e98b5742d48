import { ByteWriter } from '../bytes/byte-writer';
import type { ValueSpan } from './codec';
import { mayHoldBigInteger } from './json-big-integers';
import { readUtf8 } from './utf8';

const [COMMA, LINE_FEED, SPACE, OPEN_BRACE, OPEN_BRACKET, CLOSE_BRACKET] = Buffer.from(',\n {[]');
const FOUR_SPACES = 0x20202020;
const text = new ByteWriter();

/**
 * Parses neighbouring objects as one array, which V8 does faster because it reuses the shape of the one before.
 *
 * No element can span two values. A string cannot hold the line feed between them, an object cannot go on with the "{"
 * that each begins with, and there are no arrays. So if the count is right, each element is exactly one whole value.
 */
export function readManyJson(bytes: Buffer, values: readonly ValueSpan[]): unknown[] | undefined {
  const last = values[values.length - 1];
  const shift = values[0].valueStart - 1;
  text.length = 0;
  text.byte(SPACE);
  text.copy(bytes, shift + 1, last.valueStart + Math.max(last.valueLength, 0));
  text.byte(CLOSE_BRACKET);
  const { bytes: copy, view, length } = text;
  for (let index = 0, end = 0; index < values.length; index++) {
    const start = values[index].valueStart - shift;
    if (values[index].valueLength <= 0 || copy[start] !== OPEN_BRACE) return undefined;
    if (index > 0) {
      copy[end++] = COMMA;
      copy[end++] = LINE_FEED;
      for (; end + 4 <= start; end += 4) view.setInt32(end, FOUR_SPACES);
      while (end < start) copy[end++] = SPACE;
    }
    end = start + values[index].valueLength;
  }
  if (copy.lastIndexOf(OPEN_BRACKET, length - 1) >= 0 || mayHoldBigInteger(copy, 0, length)) return undefined;
  copy[0] = OPEN_BRACKET;
  try {
    const parsed = JSON.parse(readUtf8(copy, 0, length)) as unknown[];
    return parsed.length === values.length ? parsed : undefined;
  } catch {
    return undefined;
  }
}
