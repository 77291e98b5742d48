import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';

const NOT_DECODED = Symbol('not decoded');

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

  /** Writes the key in that codec, keeping its bytes where the formats match. */
  write(out: ByteWriter, codec: Codec<K> = this.codec): void {
    if (this.bytes && codec.format === this.codec.format) out.copy(this.bytes, this.start, this.end);
    else codec.encode(this.value, out);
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
