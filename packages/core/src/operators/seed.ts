import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { ConfigError, messageOf } from '../errors';
import { stateCodec } from '../state/state-codec';

/** Each accumulator starts from a copy of its own, since a reducer may change it. */
export function copiesOf<S>(seed: S, owner: string, codec: Codec<S> = stateCodec()): () => S {
  if (typeof seed !== 'object' || seed === null) return () => seed;
  const out = new ByteWriter(64);
  try {
    codec.encode(seed, out);
  } catch (cause) {
    throw new ConfigError(`The seed of ${owner} cannot be stored: ${messageOf(cause)}`, { cause });
  }
  const bytes = out.toBuffer();
  return () => codec.decode(bytes, 0, bytes.length);
}
