import type { Codec } from '../codecs/codec';
import { tombstoneError } from '../codecs/standalone';
import type { Codecs } from '../topology/topic';
import { RecordKey } from './record-key';
import { FlowRecord, type Input } from './stream-record';

/** What turns a topic's inputs into records. A key is decoded only when asked for, unless `decodesKeyAtOnce`. */
export function decoderOf(
  { key: keyCodec, value: valueCodec }: Codecs<unknown, unknown>,
  decodesKeyAtOnce: boolean,
): (input: Input) => FlowRecord {
  const stale = [...(keyCodec.staleHeaders ?? []), ...(valueCodec.staleHeaders ?? [])];
  return (input) => {
    const { bytes, keyStart, keyLength, valueStart, valueLength, hasHeaders } = input;
    let key = keyLength < 0 ? null : RecordKey.ofBytes(keyCodec, bytes, keyStart, keyStart + keyLength);
    if (key && hasHeaders && isDescribedByHeader(keyCodec, input))
      key = RecordKey.ofValue(keyCodec, decode(keyCodec, input, keyStart, keyLength));
    else if (decodesKeyAtOnce) void key?.value;
    const headers = hasHeaders && stale.length > 0 ? input.readHeaders().without(...stale) : undefined;
    const value = input.decoded ?? decode(valueCodec, input, valueStart, valueLength);
    input.decoded = undefined;
    return new FlowRecord(input, key, value, input.timestamp, headers);
  };
}

function decode(codec: Codec<unknown>, input: Input, start: number, length: number): unknown {
  if (length < 0) {
    if (codec.isNullable) return null;
    throw tombstoneError();
  }
  if (input.hasHeaders && codec.decodeWithHeaders)
    return codec.decodeWithHeaders(input.bytes, start, start + length, input.readHeaders());
  return codec.decode(input.bytes, start, start + length);
}

/** Such a key cannot pass through as bytes, since the header is dropped. */
function isDescribedByHeader({ staleHeaders }: Codec<unknown>, input: Input): boolean {
  return staleHeaders?.some((name) => input.readHeaders().bytes(name) !== undefined) ?? false;
}
