import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';

export interface KeyBytes {
  readonly bytes: Buffer;
  readonly start: number;
  readonly end: number;
}

const NOT_DECODED = Symbol('not decoded');
const encoded = new ByteWriter();

/** A key as bytes that are decoded when asked for, or as a value that is encoded when needed. */
export class RecordKey<K = unknown> {
  private constructor(
    readonly codec: Codec<K>,
    private decoded: K | typeof NOT_DECODED,
    private readonly bytes: Buffer | undefined,
    private readonly start: number,
    private readonly end: number,
  ) {}

  static ofBytes<K>(codec: Codec<K>, bytes: Buffer, start = 0, end = bytes.length): RecordKey<K> {
    return new RecordKey<K>(codec, NOT_DECODED, bytes, start, end);
  }

  static ofValue<K>(codec: Codec<K>, value: K): RecordKey<K> {
    return new RecordKey(codec, value, undefined, 0, 0);
  }

  get value(): K {
    if (this.decoded === NOT_DECODED) this.decoded = this.codec.decode(this.bytes!, this.start, this.end);
    return this.decoded;
  }

  /** The key in that codec, with its own bytes where the formats match. It holds until the next call on any key. */
  bytesIn(codec: Codec<K>): KeyBytes {
    if (this.bytes && codec.format === this.codec.format) return this as unknown as KeyBytes;
    encoded.length = 0;
    codec.encode(this.value, encoded);
    return { bytes: encoded.bytes, start: 0, end: encoded.length };
  }

  write(out: ByteWriter, codec: Codec<K> = this.codec): void {
    const { bytes, start, end } = this.bytesIn(codec);
    out.copy(bytes, start, end);
  }

  /** Writes the bytes that tell this key from every other. */
  writeIdentity(out: ByteWriter): void {
    const framing = this.codec.framingBytes ?? 0;
    if (this.bytes) return out.copy(this.bytes, this.start + framing, this.end);
    const start = out.length;
    this.codec.encode(this.value, out);
    if (framing > 0) out.bytes.copyWithin(start, start + framing, out.length);
    out.length -= framing;
  }

  /** The same bytes as a string, for use in a `Map`. */
  identity(): string {
    if (this.bytes) return this.bytes.toString('latin1', this.start + (this.codec.framingBytes ?? 0), this.end);
    const out = new ByteWriter(32);
    this.writeIdentity(out);
    return out.bytes.toString('latin1', 0, out.length);
  }
}
