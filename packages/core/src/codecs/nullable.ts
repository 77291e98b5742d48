import type { Codec } from './codec';

/** Admits tombstones: a record with no bytes is read as `null`, and `null` is written as one. */
export function nullable<T>(codec: Codec<T>): Codec<T | null> {
  const { prepare, offline } = codec;
  // Bound, not spread: a codec may be an instance of a class.
  return {
    format: codec.format,
    isNullable: true,
    framingBytes: codec.framingBytes,
    staleHeaders: codec.staleHeaders,
    decode: codec.decode.bind(codec),
    decodeMany: codec.decodeMany?.bind(codec),
    decodeWithHeaders: codec.decodeWithHeaders?.bind(codec),
    encode: codec.encode.bind(codec),
    prepare: prepare && (async (use) => nullable(await prepare.call(codec, use))),
    offline: offline && (() => nullable(offline.call(codec))),
  };
}
