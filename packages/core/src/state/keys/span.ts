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
    if (this.length < 4) for (let at = this.start; at < end; at++) hash = mix(hash, view.getUint8(at));
    else {
      for (let at = this.start; at < end - 4; at += 4) hash = mix(hash, view.getInt32(at, true));
      hash = mix(hash, view.getInt32(end - 4, true));
    }
    hash = Math.imul(hash, 0x85ebca6b);
    return hash ^ (hash >>> 16);
  }

  /** Appends the bytes, from the `skip`-th on. */
  writeTo(out: ByteWriter, skip = 0): void {
    const count = this.length - skip;
    if (count <= 0) return;
    out.reserve(count);
    copyBytes(this.view, this.start + skip, count, out.view, out.length);
    out.length += count;
  }
}

/** The target must have room. It may be the same buffer, further down. */
export function copyBytes(source: DataView, from: number, count: number, target: DataView, to: number): void {
  if (count < 4) for (let at = 0; at < count; at++) target.setUint8(to + at, source.getUint8(from + at));
  else if (count > 256) copyLong(source, from, count, target, to);
  else {
    const last = count - 4;
    const lastWord = source.getInt32(from + last, true);
    for (let at = 0; at < last; at += 4) target.setInt32(to + at, source.getInt32(from + at, true), true);
    target.setInt32(to + last, lastWord, true);
  }
}

function copyLong(source: DataView, from: number, count: number, target: DataView, to: number): void {
  new Uint8Array(target.buffer, target.byteOffset + to, count).set(
    new Uint8Array(source.buffer, source.byteOffset + from, count),
  );
}

function mix(hash: number, word: number): number {
  const spread = Math.imul(word, 0xcc9e2d51);
  const mixed = Math.imul(hash ^ spread ^ (spread >>> 15), 0x9e3779b1);
  return mixed ^ (mixed >>> 13);
}

/** How many leading bytes are the same, up to `most`. */
export function sharedBytes(a: DataView, aStart: number, b: DataView, bStart: number, most: number): number {
  let count = 0;
  if (most < 4) {
    while (count < most && a.getUint8(aStart + count) === b.getUint8(bStart + count)) count++;
    return count;
  }
  for (const last = most - 4; ; count = count + 4 < last ? count + 4 : last) {
    const difference = a.getInt32(aStart + count) ^ b.getInt32(bStart + count);
    if (difference !== 0) return count + (Math.clz32(difference) >> 3);
    if (count === last) return most;
  }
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
