import { borrowBuffer, giveBack } from '../../bytes/buffer-pool';
import { viewOf } from '../../bytes/byte-writer';
import { compareBytes, copyBytes, type Span } from '../keys/span';

/** Where an entry begins in the arena, in bytes. Later entries have higher numbers. */
export type Entry = number;
export const NONE: Entry = 0;
export const FIRST: Entry = 4;
export const HEADER_BYTES = 16;

const LARGE_BYTES = 512 << 10;
const MOST_ROOM_BYTES = 32 << 20;
const NO_BYTES = Buffer.alloc(0);
const NEWER = 0;
const OLDER = 1;
const KEY_LENGTH = 2;
const VALUE_LENGTH = 3;

/**
 * Keys and values, one after the other in the order of their writes, in one buffer that the garbage collector never
 * has to look into. Each entry links to the versions of its key before and after it.
 */
export class Arena {
  bytes: Buffer = NO_BYTES;
  view!: DataView;
  end: Entry = FIRST;
  private furthestEnd = 0;
  private words!: Int32Array;

  constructor() {
    this.resize(0);
  }

  /** A large buffer takes memory only as far as it was written. */
  get residentBytes(): number {
    const { length } = this.bytes;
    return length < LARGE_BYTES ? length : Math.max(this.furthestEnd, this.end);
  }

  /** About what `resize` would free. */
  get unusedBytes(): number {
    return Math.max(0, this.residentBytes - (this.end < LARGE_BYTES ? capacityFor(this.end) : this.end));
  }

  /** Drops the entries from there on. */
  cutAt(end: Entry): void {
    this.furthestEnd = Math.max(this.furthestEnd, this.end);
    this.end = end;
  }

  /** Keeps the entries, and leaves room for more than `needed`. */
  resize(needed: number): void {
    const bytes = borrowBuffer(capacityFor(needed));
    this.bytes.copy(bytes, 0, 0, this.end);
    giveBack(this.bytes);
    this.bytes = bytes;
    this.furthestEnd = 0;
    this.view = viewOf(bytes);
    this.words = new Int32Array(bytes.buffer, 0, bytes.length >> 2);
  }

  append(key: Span, value: Span, older: Entry): Entry {
    const entry = this.end;
    const end = entry + sizeOf(key.length, value.length);
    if (end > this.bytes.length) this.resize(end);
    const { words } = this;
    const at = entry >> 2;
    words[at + NEWER] = NONE;
    words[at + OLDER] = older;
    words[at + KEY_LENGTH] = key.length;
    words[at + VALUE_LENGTH] = value.length;
    if (older !== NONE) words[(older >> 2) + NEWER] = entry;
    copyBytes(key.view, key.start, key.length, this.view, entry + HEADER_BYTES);
    copyBytes(value.view, value.start, value.length, this.view, entry + HEADER_BYTES + key.length);
    this.end = end;
    return entry;
  }

  newer(entry: Entry): Entry {
    return this.words[(entry >> 2) + NEWER];
  }

  older(entry: Entry): Entry {
    return this.words[(entry >> 2) + OLDER];
  }

  setNewer(entry: Entry, newer: Entry): void {
    this.words[(entry >> 2) + NEWER] = newer;
  }

  setOlder(entry: Entry, older: Entry): void {
    this.words[(entry >> 2) + OLDER] = older;
  }

  newest(entry: Entry): Entry {
    for (let newer; (newer = this.newer(entry)) !== NONE;) entry = newer;
    return entry;
  }

  /** The version of the entry's key that was the newest when the arena ended at `end`. */
  asOf(entry: Entry, end: Entry): Entry {
    while (entry >= end) entry = this.older(entry);
    return entry;
  }

  isNewestBelow(entry: Entry, end: Entry): boolean {
    const newer = this.newer(entry);
    return newer === NONE || newer >= end;
  }

  isDeletion(entry: Entry): boolean {
    return this.words[(entry >> 2) + VALUE_LENGTH] < 0;
  }

  keyLength(entry: Entry): number {
    return this.words[(entry >> 2) + KEY_LENGTH];
  }

  size(entry: Entry): number {
    return sizeOf(this.keyLength(entry), this.words[(entry >> 2) + VALUE_LENGTH]);
  }

  key(entry: Entry, into: Span): Span {
    return into.point(this, entry + HEADER_BYTES, this.keyLength(entry));
  }

  value(entry: Entry, into: Span): Span {
    return into.point(this, entry + HEADER_BYTES + this.keyLength(entry), this.words[(entry >> 2) + VALUE_LENGTH]);
  }

  /** Negative if the entry's key sorts before `key`. */
  compare(entry: Entry, key: Span): number {
    return compareBytes(this.view, entry + HEADER_BYTES, this.keyLength(entry), key.view, key.start, key.length);
  }
}

/** Each large buffer sets off a full collection, so there should be few. */
function capacityFor(bytes: number): number {
  return (bytes + (bytes < LARGE_BYTES ? bytes >> 1 : Math.min(3 * bytes, MOST_ROOM_BYTES)) + 256) & ~3;
}

function sizeOf(keyLength: number, valueLength: number): number {
  return (HEADER_BYTES + keyLength + (valueLength < 0 ? 0 : valueLength) + 3) & ~3;
}
