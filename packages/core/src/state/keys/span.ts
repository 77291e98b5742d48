import { type ByteWriter, viewOf } from '../../bytes/byte-writer';

/** Some bytes of a buffer. Hot code keeps one and points it elsewhere, so that it allocates nothing. */
export class Span {
  constructor(
    public bytes: Buffer = Buffer.alloc(0),
    public view: DataView = viewOf(bytes),
    public start = 0,
    /** -1 for the value of a key that was deleted. */
    public length = bytes.length,
  ) {}

  static ofText(latin1: string): Span {
    return new Span(Buffer.from(latin1, 'latin1'));
  }

  point(at: Pick<ByteWriter, 'bytes' | 'view'>, start: number, length: number): this {
    this.bytes = at.bytes;
    this.view = at.view;
    this.start = start;
    this.length = length;
    return this;
  }

  /** A copy that sorts as the bytes do. */
  toText(): string {
    return this.bytes.toString('latin1', this.start, this.start + this.length);
  }

  /** Negative if these bytes sort before the others. */
  compare(other: Span): number {
    return compareBytes(this.view, this.start, this.length, other.view, other.start, other.length);
  }

  startsWith(prefix: Span): boolean {
    const { length } = prefix;
    return this.length >= length && sharedBytes(this.view, this.start, prefix.view, prefix.start, length) === length;
  }

  /** Filters on the disk are built from it, so it changes only with the folder's format. */
  hash(): number {
    const { view } = this;
    const end = this.start + this.length;
    let hash = this.length;
    let at = this.start;
    for (; at + 4 <= end; at += 4) hash = mix(hash, view.getInt32(at, true));
    let tail = 0;
    for (; at < end; at++) tail = (tail << 8) | view.getUint8(at);
    hash = Math.imul(mix(hash, tail), 0x85ebca6b);
    return hash ^ (hash >>> 16);
  }

  /** Appends the bytes, from the `skip`-th on. */
  writeTo(out: ByteWriter, skip = 0): void {
    const count = this.length - skip;
    if (count <= 0) return;
    out.reserve(count);
    this.copyTo(out, out.length, skip);
    out.length += count;
  }

  /** The target must have room. It may be the same buffer, further down. */
  copyTo(target: Pick<ByteWriter, 'bytes' | 'view'>, to: number, skip = 0): void {
    const end = this.start + this.length;
    let from = this.start + skip;
    if (end - from > 256) return target.bytes.set(this.bytes.subarray(from, end), to);
    const source = this.view;
    const { view } = target;
    for (; from + 4 <= end; from += 4, to += 4) view.setInt32(to, source.getInt32(from, true), true);
    while (from < end) view.setUint8(to++, source.getUint8(from++));
  }
}

function mix(hash: number, word: number): number {
  const spread = Math.imul(word, 0xcc9e2d51);
  const mixed = Math.imul(hash ^ spread ^ (spread >>> 15), 0x9e3779b1);
  return mixed ^ (mixed >>> 13);
}

/** How many leading bytes are the same, up to `most`. */
export function sharedBytes(a: DataView, aStart: number, b: DataView, bStart: number, most: number): number {
  let count = 0;
  while (count + 4 <= most && a.getInt32(aStart + count, true) === b.getInt32(bStart + count, true)) count += 4;
  while (count < most && a.getUint8(aStart + count) === b.getUint8(bStart + count)) count++;
  return count;
}

export function compareBytes(
  a: DataView,
  aStart: number,
  aLength: number,
  b: DataView,
  bStart: number,
  bLength: number,
): number {
  const most = aLength < bLength ? aLength : bLength;
  const shared = sharedBytes(a, aStart, b, bStart, most);
  return shared === most ? aLength - bLength : a.getUint8(aStart + shared) - b.getUint8(bStart + shared);
}
