import { Span } from '../keys/span';
import { Arena, type Entry, FIRST, NONE } from './arena';
import { HashIndex } from './hash-index';
import { OrderedIndex } from './ordered-index';
import { sortEntries } from './sort-entries';

/** A place in the order of writes, which stays right when the table is swept. */
export interface Mark {
  at: Entry;
}

const LEAST_GARBAGE_BYTES = 16_384;
const key = new Span();
const value = new Span();

/** The cached part of one changelog partition: every version of a key that someone may still read or go back to. */
export class Table {
  readonly arena = new Arena();
  private readonly hashed = new HashIndex(this.arena);
  private readonly marks: Mark[] = [];
  /** Holds the keys that are not deleted, of those sections that were ever scanned. */
  private ordered: OrderedIndex | undefined = undefined;
  private readonly orderedSections: Span[] = [];
  private garbageBytes = 0;

  get byteLength(): number {
    return this.arena.residentBytes + this.hashed.byteLength * (this.ordered ? 1.5 : 1);
  }

  get isMostlyGarbage(): boolean {
    return this.garbageBytes > LEAST_GARBAGE_BYTES && this.garbageBytes * 3 > this.arena.end * 2;
  }

  mark(): Mark {
    const mark = { at: FIRST };
    this.marks.push(mark);
    return mark;
  }

  find(key: Span, hash: number): Entry {
    return this.hashed.entryAt(this.hashed.slotOf(key, hash));
  }

  put(key: Span, hash: number, value: Span): void {
    const { arena, hashed } = this;
    const slot = hashed.slotOf(key, hash);
    const older = hashed.entryAt(slot);
    const entry = arena.append(key, value, older);
    hashed.set(slot, hash, entry);
    const wasLive = older !== NONE && !arena.isDeletion(older);
    const isLive = value.length >= 0;
    if (wasLive) this.garbageBytes += arena.size(older);
    if (!isLive) this.garbageBytes += arena.size(entry);
    if (this.ordered === undefined || wasLive === isLive || !this.isOrdered(key)) return;
    if (isLive) this.ordered.insert(entry);
    else this.ordered.remove(entry);
  }

  /** Undoes every write from `end` on. */
  truncate(end: Entry): void {
    const { arena, hashed } = this;
    for (let entry = end; entry < arena.end; entry += arena.size(entry)) {
      const older = arena.older(entry);
      if (older >= end) continue;
      const hash = arena.key(entry, key).hash();
      if (this.ordered && this.isOrdered(key)) {
        if (!arena.isDeletion(arena.newest(entry))) this.ordered.remove(entry);
        if (older !== NONE && !arena.isDeletion(older)) this.ordered.insert(older);
      }
      const slot = hashed.slotOf(key, hash);
      if (older === NONE) hashed.remove(slot);
      else {
        hashed.set(slot, hash, older);
        arena.setNewer(older, NONE);
      }
    }
    arena.cutAt(end);
    for (const mark of this.marks) mark.at = Math.min(mark.at, end);
  }

  /** The entries from `start` to `end` that no other one below `end` replaces, and that pass the test. */
  newestBetween(start: Entry, end: Entry, test: (entry: Entry) => boolean): Int32Array {
    const { arena } = this;
    let entries = new Int32Array(16);
    let count = 0;
    for (let entry = start; entry < end; entry += arena.size(entry)) {
      if (!arena.isNewestBelow(entry, end) || !test(entry)) continue;
      if (count === entries.length) {
        const full = entries;
        (entries = new Int32Array(count * 2)).set(full);
      }
      entries[count++] = entry;
    }
    return entries.subarray(0, count);
  }

  /** An index that covers the section from now on. */
  orderedIndex(section: Span): OrderedIndex {
    if (this.ordered && this.isOrdered(section)) return this.ordered;
    const { arena } = this;
    this.orderedSections.push(section);
    const belongs = (entry: Entry): boolean => !arena.isDeletion(entry) && this.isOrdered(arena.key(entry, key));
    const entries = this.newestBetween(FIRST, arena.end, belongs);
    Array.from(sortEntries(arena, entries));
    return (this.ordered = new OrderedIndex(arena, entries));
  }

  /** Below `settled`, keeps only the newest versions that pass the test. Entries move; only marks stay valid. */
  sweep(settled: Entry, keep: (entry: Entry) => boolean, shrink: boolean): void {
    const { arena, hashed } = this;
    // The links are made anew, so meanwhile the backward one can hold an entry's rank in the order.
    const order = this.ordered?.toArray();
    order?.forEach((entry, rank) => arena.setOlder(entry, ~rank));
    order?.fill(NONE);
    const marks = this.marks.toSorted((a, b) => a.at - b.at);
    const { end } = arena;
    let moved = 0;
    arena.cutAt(FIRST);
    hashed.clear(shrink);
    for (let entry = FIRST, size; entry < end; entry += size) {
      size = arena.size(entry);
      while (moved < marks.length && marks[moved].at <= entry) marks[moved++].at = arena.end;
      if (entry < settled && !(arena.isNewestBelow(entry, settled) && keep(entry))) continue;
      const rank = ~arena.older(entry);
      if (rank >= 0) order![rank] = arena.end;
      const hash = arena.key(entry, key).hash();
      const slot = hashed.slotOf(key, hash);
      hashed.set(slot, hash, arena.append(key, arena.value(entry, value), hashed.entryAt(slot)));
    }
    while (moved < marks.length) marks[moved++].at = arena.end;
    const kept = order?.filter((entry) => entry !== NONE);
    if (kept) this.ordered = new OrderedIndex(arena, kept);
    if (shrink || arena.residentBytes > 8 * (arena.end + LEAST_GARBAGE_BYTES)) arena.resize(arena.end);
    this.garbageBytes = 0;
  }

  private isOrdered(key: Span): boolean {
    for (const section of this.orderedSections) if (key.startsWith(section)) return true;
    return false;
  }
}
