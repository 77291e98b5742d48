import { CodecError } from '../errors';
import { mayHoldBigInteger, restoreBigIntegers } from './json-big-integers';
import { readUtf8 } from './utf8';

export function readJson(bytes: Buffer, start: number, end: number): unknown {
  let text: string;
  let value: unknown;
  try {
    text = withoutByteOrderMark(readUtf8(bytes, start, end));
    value = JSON.parse(text);
  } catch (error) {
    throw whyNotJson(bytes.subarray(start, end), error);
  }
  return mayHoldBigInteger(bytes, start, end) ? restoreBigIntegers(text, value) : value;
}

function withoutByteOrderMark(text: string): string {
  return text.charCodeAt(0) === 0xfeff ? text.slice(1) : text;
}

/** V8's own error quotes the text, so only its position is passed on. */
function whyNotJson(bytes: Buffer, error: unknown): CodecError {
  if (bytes.length === 0) {
    return new CodecError('The value is empty, which is not JSON. (A tombstone is null, not empty.)');
  }
  if (/^(fffe|feff|(00[2-7].){2}|([2-7].00){2})/.test(bytes.toString('hex', 0, 4))) {
    return new CodecError('The bytes look like UTF-16, but JSON must be UTF-8.');
  }
  if (bytes[0] === 0 && bytes.length > 5) {
    return new CodecError(
      "The bytes are not JSON: they start with a zero byte, as the Schema Registry's framing does. " +
        'Read them with schemaRegistry(...).json(), .avro() or .protobuf() from rxactly/avro.',
    );
  }
  if (error instanceof CodecError) return error;
  const { message } = error as Error;
  const position = / JSON at position (\d+)( \(line \d+ column \d+\))?$/.exec(message)?.[1];
  const detail = position ? ` at character ${position}` : message.startsWith('Unexpected end') ? ': it ends early' : '';
  return new CodecError(`The text (${bytes.length} bytes) is not valid JSON${detail}.`);
}
