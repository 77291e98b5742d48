import { borrowBuffer, giveBack } from '../../bytes/buffer-pool';
import { compareBytes, sharedBytes } from '../keys/span';
import { type Arena, HEADER_BYTES } from './arena';
import { sortPairs } from './sort-pairs';

const SHORT_LIST = 4;
const ENTRIES_PER_TURN = 60_000;

/**
 * Sorts entries of distinct keys in place, and yields now and then. It pairs each entry with a few bytes of its key,
 * sorts the pairs, and goes on with the next bytes wherever those were the same.
 */
export function* sortEntries(arena: Arena, entries: Int32Array): Generator<void> {
  const { buffer } = borrowBuffer(16 * entries.length);
  const [pairs, spare] = [0, 1].map((half) => new Int32Array(buffer, half * 8 * entries.length, 2 * entries.length));
  const groups = [0, entries.length, 0];
  for (let work = 0; groups.length > 0;) {
    const depth = groups.pop()!;
    const to = groups.pop()!;
    const from = groups.pop()!;
    if (to - from <= SHORT_LIST) insertionSort(arena, entries, from, to, depth);
    else {
      const differAt = depth + commonBytes(arena, entries, from, to, depth);
      pairUp(arena, entries, pairs, from, to, differAt);
      sortPairs(pairs, spare, from, to);
      splitGroup(entries, pairs, from, to, differAt + 3, groups);
    }
    if ((work += to - from) < ENTRIES_PER_TURN) continue;
    work = 0;
    yield;
  }
  giveBack(pairs);
}

function commonBytes(arena: Arena, entries: Int32Array, from: number, to: number, depth: number): number {
  const { view } = arena;
  const first = entries[from] + HEADER_BYTES + depth;
  let common = arena.keyLength(entries[from]) - depth;
  for (let at = from + 1; at < to && common > 0; at++) {
    const most = Math.min(common, arena.keyLength(entries[at]) - depth);
    common = sharedBytes(view, first, view, entries[at] + HEADER_BYTES + depth, most);
  }
  return common;
}

function pairUp(arena: Arena, entries: Int32Array, pairs: Int32Array, from: number, to: number, depth: number): void {
  const { view } = arena;
  for (let at = from; at < to; at++) {
    const entry = entries[at];
    const start = entry + HEADER_BYTES + depth;
    const left = arena.keyLength(entry) - depth;
    let bytes = 0;
    if (left >= 4) bytes = view.getInt32(start) >>> 8;
    else for (let index = 0; index < left; index++) bytes |= view.getUint8(start + index) << (16 - 8 * index);
    // Three bytes and how many of them exist, so that a key sorts before those that it is the beginning of.
    pairs[2 * at] = (bytes << 2) | Math.min(left, 3);
    pairs[2 * at + 1] = entry;
  }
}

function splitGroup(
  entries: Int32Array,
  pairs: Int32Array,
  from: number,
  to: number,
  depth: number,
  groups: number[],
): void {
  for (let at = from, groupStart = from; at < to; at++) {
    entries[at] = pairs[2 * at + 1];
    if (at + 1 < to && pairs[2 * at + 2] === pairs[2 * at]) continue;
    if (at > groupStart) groups.push(groupStart, at + 1, depth);
    groupStart = at + 1;
  }
}

function insertionSort(arena: Arena, entries: Int32Array, from: number, to: number, depth: number): void {
  const { view } = arena;
  const skip = HEADER_BYTES + depth;
  for (let next = from + 1; next < to; next++) {
    const entry = entries[next];
    const length = arena.keyLength(entry) - depth;
    let at = next;
    for (; at > from; at--) {
      const other = entries[at - 1];
      if (compareBytes(view, other + skip, arena.keyLength(other) - depth, view, entry + skip, length) < 0) break;
      entries[at] = other;
    }
    entries[at] = entry;
  }
}
