import { Span } from '../keys/span';
import { type Arena, type Entry, NONE } from './arena';

const LARGEST_CHUNK = 128;
const key = new Span();

/** Entries in key order, one per key, as a list of short lists. It has one cursor, which any change invalidates. */
export class OrderedIndex {
  private readonly chunks: Entry[][] = [];
  private chunk = 0;
  private place = 0;

  constructor(
    private readonly arena: Arena,
    sorted: Iterable<Entry>,
  ) {
    let last: Entry[] | undefined;
    for (const entry of sorted) {
      if (last && last.length < LARGEST_CHUNK / 2) last.push(entry);
      else this.chunks.push((last = [entry]));
    }
  }

  /** Its key must not be there yet. */
  insert(entry: Entry): void {
    const { chunks } = this;
    if (chunks.length === 0) return void chunks.push([entry]);
    this.seek(this.arena.key(entry, key));
    if (this.chunk === chunks.length) this.place = chunks[--this.chunk].length;
    const entries = chunks[this.chunk];
    for (let at = entries.length; at > this.place; at--) entries[at] = entries[at - 1];
    entries[this.place] = entry;
    if (entries.length > LARGEST_CHUNK) chunks.splice(this.chunk + 1, 0, entries.splice(LARGEST_CHUNK / 2));
  }

  /** Its key must be there, in any version. */
  remove(entry: Entry): void {
    this.seek(this.arena.key(entry, key));
    const entries = this.chunks[this.chunk];
    for (let at = this.place + 1; at < entries.length; at++) entries[at - 1] = entries[at];
    entries.pop();
    if (entries.length === 0) this.chunks.splice(this.chunk, 1);
  }

  /** Moves to the first key at or after this one. */
  seek(target: Span): void {
    const { chunks, arena } = this;
    let low = 0;
    for (let high = chunks.length; low < high;) {
      const middle = (low + high) >> 1;
      const entries = chunks[middle];
      if (arena.compare(entries[entries.length - 1], target) < 0) low = middle + 1;
      else high = middle;
    }
    this.chunk = low;
    this.place = 0;
    if (low === chunks.length) return;
    const entries = chunks[low];
    for (let high = entries.length - 1; this.place < high;) {
      const middle = (this.place + high) >> 1;
      if (arena.compare(entries[middle], target) < 0) this.place = middle + 1;
      else high = middle;
    }
  }

  /** The newest version of the key at the cursor, or `NONE` past either end. */
  current(): Entry {
    if (this.chunk < 0 || this.chunk >= this.chunks.length) return NONE;
    const entries = this.chunks[this.chunk];
    return (entries[this.place] = this.arena.newest(entries[this.place]));
  }

  step(reverse: boolean): void {
    if (reverse) {
      if (--this.place < 0 && --this.chunk >= 0) this.place = this.chunks[this.chunk].length - 1;
    } else if (++this.place === this.chunks[this.chunk].length) {
      this.chunk++;
      this.place = 0;
    }
  }

  /** The newest version of every key, in order. */
  toArray(): Int32Array {
    const all = new Int32Array(this.chunks.reduce((sum, entries) => sum + entries.length, 0));
    let count = 0;
    for (const entries of this.chunks) for (const entry of entries) all[count++] = this.arena.newest(entry);
    return all;
  }
}
