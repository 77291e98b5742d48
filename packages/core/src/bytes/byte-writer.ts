import { borrowBuffer, giveBack } from './buffer-pool';

/** Up to here a loop beats the fixed cost of a native call. */
const SHORT_TEXT = 24;
const SHORT_COPY = 160;

/** A growing buffer. Hot code calls `reserve`, then writes to `bytes` and moves `length` itself. */
export class ByteWriter {
  bytes: Buffer;
  view: DataView;
  length = 0;

  /** One that `borrows` gives back each buffer that it outgrows, so no view of its bytes may be kept while it is written. */
  constructor(
    capacity = 256,
    private readonly borrows = false,
  ) {
    this.bytes = this.allocate(capacity);
    this.view = viewOf(this.bytes);
  }

  /** Makes room for this many more bytes. It may replace `bytes` and `view`. */
  reserve(count: number): void {
    if (this.length + count > this.bytes.length) this.grow(this.length + count);
  }

  byte(value: number): void {
    this.reserve(1);
    this.bytes[this.length++] = value;
  }

  /** Kafka's zigzag varint, for any safe integer up to 2^52 either side of zero. */
  varint(value: number): void {
    this.reserve(10);
    this.length = writeVarint(this.bytes, this.length, value);
  }

  copy(source: Uint8Array, start = 0, end = source.length): void {
    this.reserve(end - start);
    const { bytes } = this;
    if (end - start > SHORT_COPY) bytes.set(source.subarray(start, end), this.length);
    else for (let from = start, to = this.length; from < end;) bytes[to++] = source[from++];
    this.length += end - start;
  }

  /** As UTF-8. */
  text(value: string): void {
    const count = value.length;
    if (count <= SHORT_TEXT) {
      this.reserve(count);
      const { bytes, length } = this;
      let index = 0;
      for (let code; index < count && (code = value.charCodeAt(index)) < 0x80; index++) bytes[length + index] = code;
      if (index === count) {
        this.length += count;
        return;
      }
    }
    this.reserve(count * 3);
    this.length += this.bytes.write(value, this.length);
  }

  /** A copy of what was written. */
  toBuffer(): Buffer {
    return Buffer.from(this.bytes.subarray(0, this.length));
  }

  private allocate(size: number): Buffer {
    if (!this.borrows) return Buffer.allocUnsafeSlow(size);
    // One that borrows lives briefly, so it may take a slice of Node's shared buffer, which costs far less.
    return size < Buffer.poolSize / 2 ? Buffer.allocUnsafe(size) : borrowBuffer(size);
  }

  private grow(needed: number): void {
    const larger = this.allocate(Math.max(needed, this.bytes.length * 2));
    this.bytes.copy(larger, 0, 0, this.length);
    giveBack(this.bytes);
    this.bytes = larger;
    this.view = viewOf(larger);
  }
}

export function viewOf(bytes: Uint8Array): DataView {
  return new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
}

/** Returns the position after it. */
export function writeVarint(bytes: Uint8Array, position: number, value: number): number {
  let rest = value < 0 ? -2 * value - 1 : 2 * value;
  for (; rest > 0x7fffffff; rest = Math.floor(rest / 0x80)) bytes[position++] = (rest % 0x80) | 0x80;
  for (; rest > 0x7f; rest >>>= 7) bytes[position++] = rest | 0x80;
  bytes[position] = rest;
  return position + 1;
}

export function varintSize(value: number): number {
  let size = 1;
  for (let limit = 64; value >= limit || value < -limit; limit *= 0x80) size++;
  return size;
}
