import { borrowBuffer, giveBack } from '../../bytes/buffer-pool';
import type { Span } from '../keys/span';
import { type Arena, type Entry, NONE } from './arena';

const LEAST_SLOTS = 8;

/** Finds the newest entry of a key. Open addressing, with a hash and an entry in each slot. */
export class HashIndex {
  private slots: Int32Array = new Int32Array(2 * LEAST_SLOTS);
  private count = 0;

  constructor(private readonly arena: Arena) {}

  get byteLength(): number {
    return this.slots.length * 4;
  }

  /** The key's slot, or the free one that it would take. */
  slotOf(key: Span, hash: number): number {
    const { slots } = this;
    const mask = slots.length - 1;
    for (let slot = (hash << 1) & mask; ; slot = (slot + 2) & mask) {
      const entry = slots[slot + 1];
      if (entry === NONE || (slots[slot] === hash && this.arena.compare(entry, key) === 0)) return slot;
    }
  }

  entryAt(slot: number): Entry {
    return this.slots[slot + 1];
  }

  set(slot: number, hash: number, entry: Entry): void {
    const { slots } = this;
    const isNew = slots[slot + 1] === NONE;
    slots[slot] = hash;
    slots[slot + 1] = entry;
    if (isNew && ++this.count * 3 > slots.length) this.grow();
  }

  remove(slot: number): void {
    const { slots } = this;
    const mask = slots.length - 1;
    // A free slot ends a search, so those that were pushed past this one move up.
    for (let next = (slot + 2) & mask; slots[next + 1] !== NONE; next = (next + 2) & mask) {
      if (((next - (slots[next] << 1)) & mask) < ((next - slot) & mask)) continue;
      slots[slot] = slots[next];
      slots[slot + 1] = slots[next + 1];
      slot = next;
    }
    slots[slot + 1] = NONE;
    this.count--;
  }

  clear(shrink: boolean): void {
    if (shrink || this.count * 16 < this.slots.length) this.replaceSlots(2 * LEAST_SLOTS);
    else this.slots.fill(NONE);
    this.count = 0;
  }

  private replaceSlots(length: number): Int32Array {
    giveBack(this.slots);
    return (this.slots = new Int32Array(borrowBuffer(4 * length).buffer, 0, length).fill(NONE));
  }

  private grow(): void {
    const old = this.slots;
    const slots = this.replaceSlots(old.length * 2);
    const mask = slots.length - 1;
    for (let from = 0; from < old.length; from += 2) {
      if (old[from + 1] === NONE) continue;
      let slot = (old[from] << 1) & mask;
      while (slots[slot + 1] !== NONE) slot = (slot + 2) & mask;
      slots[slot] = old[from];
      slots[slot + 1] = old[from + 1];
    }
  }
}
