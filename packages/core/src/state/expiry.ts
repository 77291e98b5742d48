import { FIRST, NONE } from './cache/arena';
import type { Mark } from './cache/table';
import { type Copy, DELETION } from './copy';
import { Span } from './keys/span';
import { sectionPrefix } from './keys/store-key';
import { timeOf } from './stored-value';

/** Entries stay somewhat longer than they count, for records that arrive out of order. */
const REMOVE_AFTER_LIFETIMES = 1.25;
/** A pass reads every entry, so it waits until a good share of them can go. */
const PASS_AFTER_LIFETIMES = 1.5;
const key = new Span();
const value = new Span();

/** Removes a section's expired entries, a few with each slice, in passes over the table and then over the runs. */
export class Expiry {
  private phase: 'idle' | 'table' | 'runs' = 'idle';
  private readonly prefix: Span;
  private readonly nextEntry: Mark;
  private nextKey: Span;
  /** The record time that the task has safely reached. */
  private horizon = -Infinity;
  private oldestWritten = Infinity;
  private oldestInPass = Infinity;

  constructor(
    private readonly copy: Copy,
    readonly section: string,
    private readonly lifetime: number,
  ) {
    this.nextKey = this.prefix = sectionPrefix(section);
    this.nextEntry = copy.markOf(section);
  }

  hasExpired(setAt: number, time = this.horizon): boolean {
    return time - setAt >= this.lifetime;
  }

  noteWrite(time: number): void {
    if (time < this.oldestWritten) this.oldestWritten = time;
  }

  /** Looks at up to `visits` entries. Takes and gives the time before which no entry was set. */
  advance(oldest: number, horizon: number | undefined, visits: number): number {
    oldest = Math.min(oldest, this.oldestWritten);
    this.oldestInPass = Math.min(this.oldestInPass, this.oldestWritten);
    this.oldestWritten = Infinity;
    if (horizon === undefined) return oldest;
    this.horizon = horizon;
    if (this.phase === 'idle') {
      if (horizon - oldest < this.lifetime * PASS_AFTER_LIFETIMES) return oldest;
      this.phase = 'table';
      this.nextEntry.at = FIRST;
      this.nextKey = this.prefix;
      this.oldestInPass = Infinity;
    }
    // The table comes first, because entries move from there to the runs and never back.
    if (this.phase === 'table') {
      if (!this.passOverTable(visits)) return oldest;
      this.phase = this.copy.isComplete ? 'idle' : 'runs';
    }
    if (this.phase === 'runs' && !this.passOverRuns(visits)) return oldest;
    this.phase = 'idle';
    return this.oldestInPass;
  }

  /** The deletions of a pass may have been undone. */
  reset(): void {
    this.phase = 'idle';
    this.horizon = -Infinity;
  }

  private passOverTable(visits: number): boolean {
    const { arena } = this.copy.table;
    const { nextEntry } = this;
    for (; nextEntry.at < arena.end && visits > 0; visits--, nextEntry.at += arena.size(nextEntry.at)) {
      const entry = nextEntry.at;
      if (arena.newer(entry) !== NONE || arena.isDeletion(entry)) continue;
      if (arena.key(entry, key).startsWith(this.prefix)) this.visit(key, arena.value(entry, value));
    }
    return nextEntry.at === arena.end;
  }

  private passOverRuns(visits: number): boolean {
    const { table, onDisk } = this.copy;
    const { cursor } = onDisk;
    try {
      for (cursor.seek(this.nextKey); cursor.current?.key.startsWith(this.prefix); cursor.next()) {
        const { key, value } = cursor.current;
        if (visits-- === 0) {
          this.nextKey = Span.ofText(key.toText());
          return false;
        }
        if (value.length >= 0 && table.find(key, key.hash()) === NONE) this.visit(key, value);
      }
      return true;
    } catch (error) {
      throw this.copy.noteDamage(error);
    }
  }

  private visit(key: Span, value: Span): void {
    const setAt = timeOf(value);
    if (this.horizon - setAt >= this.lifetime * REMOVE_AFTER_LIFETIMES) this.copy.table.put(key, key.hash(), DELETION);
    else if (setAt < this.oldestInPass) this.oldestInPass = setAt;
  }
}
