import { bytes as bytesCodec } from '@rxactly/core/codecs/bytes';
import { FieldFault } from '@rxactly/core/codecs/error-wording';
import { readUtf8 } from '@rxactly/core/codecs/utf8';

/** Nulls and empty records take no bytes, so the value's length cannot bound them. */
const MOST_EMPTY_ITEMS = 100_000;

/** A position in one Avro value. No read goes past the value's end, and none rounds. */
export class AvroInput {
  private itemsLeft: number;

  constructor(
    private readonly source: Buffer,
    public position: number,
    private readonly end: number,
  ) {
    this.itemsLeft = end - position + MOST_EMPTY_ITEMS;
  }

  /** A number where that is exact, and otherwise a bigint. */
  long(): number | bigint {
    const { source } = this;
    const start = this.position;
    let at = start;
    let byte = source[at++];
    let raw = byte & 0x7f;
    for (let shift = 7; byte > 0x7f; shift += 7) {
      if (shift === 28) return this.wideLong(raw);
      byte = source[at++];
      raw |= (byte & 0x7f) << shift;
    }
    this.take(at - start);
    return (raw >>> 1) ^ -(raw & 1);
  }

  /** Goes on from the first four bytes. Halving before summing keeps the sign bit from being rounded away. */
  private wideLong(low: number): number | bigint {
    const { source } = this;
    const start = this.take(4);
    let half = low >>> 1;
    for (let scale = 2 ** 27, byte = 0x80; byte > 0x7f; scale *= 0x80) {
      byte = source[this.take(1)];
      if (scale === 2 ** 62 && byte > 1) throw new FieldFault('is an integer of over 64 bits');
      half += (byte & 0x7f) * scale;
    }
    const value = low & 1 ? -half - 1 : half;
    if (Number.isSafeInteger(value)) return value;
    let raw = 0n;
    for (let at = this.position - 1; at >= start; at--) raw = (raw << 7n) | BigInt(source[at] & 0x7f);
    return (raw >> 1n) ^ -(raw & 1n);
  }

  int(): number {
    const value = this.long();
    if (typeof value === 'number' && (value | 0) === value) return value | 0;
    throw new FieldFault('is an int of over 32 bits');
  }

  boolean(): boolean {
    const byte = this.source[this.take(1)];
    if (byte > 1) throw new FieldFault('is neither true nor false');
    return byte === 1;
  }

  float(): number {
    return this.source.readFloatLE(this.take(4));
  }

  double(): number {
    return this.source.readDoubleLE(this.take(8));
  }

  fixed(size: number): Buffer {
    return bytesCodec().decode(this.source, this.take(size), this.position);
  }

  string(): string {
    const start = this.take(this.int());
    try {
      return readUtf8(this.source, start, this.position);
    } catch {
      throw new FieldFault('is not valid UTF-8');
    }
  }

  /** Which of a union's branches or an enum's symbols comes. */
  choice(count: number): number {
    const index = this.int();
    if (index < 0 || index >= count) throw new FieldFault('names a branch or symbol that its schema lacks');
    return index;
  }

  /** How many items of an array or a map follow, or 0 at its end. */
  block(): number {
    let count = this.int();
    if (count < 0) {
      count = -count;
      this.long(); // The block's size in bytes.
    }
    if ((this.itemsLeft -= count) < 0) throw new FieldFault('claims more items than its bytes can hold');
    return count;
  }

  /** Steps over that many bytes, and gives their start. */
  take(count: number): number {
    const start = this.position;
    if (count < 0 || count > this.end - start) throw new FieldFault('runs past the end of the bytes');
    this.position = start + count;
    return start;
  }
}
