import type { Codec } from '../codecs/codec';
import { readPlain } from './plain-data/read-plain';
import { writePlain } from './plain-data/write-plain';

const codec: Codec<unknown> = { format: 'rxactly-state-1', encode: writePlain, decode: readPlain };

/**
 * The default codec of stores and repartition topics: plain data, with Date, Map, Set, BigInt, Buffer and Uint8Array.
 * It refuses what would not read back the same, such as an instance of a class.
 */
export function stateCodec<V>(): Codec<V> {
  return codec as Codec<V>;
}
