import type { ByteWriter } from '../bytes/byte-writer';
import type { RecordHeaders } from '../records/headers';

/** Turns keys or values into bytes and back. Both ways are synchronous, and work in place on shared buffers. */
export interface Codec<T> {
  /** Names the encoding. Keys pass through as bytes between codecs of one format. */
  readonly format: string;
  /** Must not keep or change `bytes`. Throws a `CodecError` for bad data, and a `NotReady` to be called again later. */
  decode(bytes: Buffer, start: number, end: number): T;
  /**
   * Decodes several values of one buffer, where that is faster than one by one. They are in ascending order, at least
   * two bytes apart. It never throws: if it gives nothing, each is decoded alone.
   */
  decodeMany?(bytes: Buffer, values: readonly ValueSpan[]): T[] | undefined;
  /** Appends the value's bytes, and nothing else. Throws as `decode` does. */
  encode(value: T, out: ByteWriter): void;
  /** Set by `nullable`. The runtime then maps absent bytes to `null` and back, and never shows them to the codec. */
  readonly isNullable?: boolean;
  /** Leading bytes that say nothing of which key this is, such as a schema id. State is found without them. */
  readonly framingBytes?: number;
  /** Called once per use, before any record. The codec that it gives is used in place of this one. */
  prepare?(use: CodecUse): Promise<Codec<T>>;
  /** A stand-in that needs no server, for tests. */
  offline?(): Codec<T>;
  /** Called in place of `decode` for a record that has headers, since one of them may name the schema. */
  decodeWithHeaders?(bytes: Buffer, start: number, end: number, headers: RecordHeaders): T;
  /** Headers that describe the bytes as they were read, and would mislabel an output. Dropped after decoding. */
  readonly staleHeaders?: readonly string[];
}

export interface ValueSpan {
  readonly valueStart: number;
  /** -1 for a tombstone. */
  readonly valueLength: number;
}

export interface CodecUse {
  readonly topic: string;
  readonly part: 'key' | 'value';
  readonly direction: 'read' | 'write';
}

/** Thrown by a codec that first has to fetch something. The record is tried again once `ready` resolves. */
export class NotReady {
  constructor(readonly ready: Promise<unknown>) {}
}
