import { IntegrityError } from '../errors';
import type { TopicInfo } from '../log';
import type { Clock } from '../time/clock';
import { type Entry, FIRST, NONE } from './cache/arena';
import { sortEntries } from './cache/sort-entries';
import { type Mark, Table } from './cache/table';
import { Span } from './keys/span';
import type { Checkpoint } from './runs/catalog';
import { DamagedPage } from './runs/pages';
import type { RunSet } from './runs/run-set';
import { nextTurn, type RunWriter } from './runs/run-writer';

export interface Changelog {
  readonly topic: TopicInfo;
  readonly maxBatchBytes: number;
}

export const DELETION = new Span(undefined, undefined, 0, -1);
const MANY_NEW_KEYS = 4;
const ENTRIES_READ_AHEAD = 32;
const key = new Span();
const value = new Span();

/**
 * This process's copy of one changelog partition: a table in memory over runs on the disk. The table's writes are in
 * order, so marks divide them into those on the disk, committed, in a transaction, finished, and of the open slice.
 */
export class Copy implements Checkpoint {
  readonly table = new Table();
  readonly flushed = this.table.mark();
  readonly committed = this.table.mark();
  readonly sealed = this.table.mark();
  readonly finished = this.table.mark();
  readonly savepoint = this.table.mark();
  readonly store: string;
  readonly partition: number;
  offset: number;
  leaderEpoch: number;
  syncedAt: number;
  flushedAt: number;
  /** The table holds every key, so the runs need not be asked. */
  isComplete: boolean;
  /** Set when a page turns out to be damaged. Nothing is committed from then until the copy is rebuilt. */
  damage: IntegrityError | undefined = undefined;
  /** Rises with each read that the table cannot answer, and falls with each that it can. */
  private newKeys = 0;
  private flushing: Promise<void> | undefined = undefined;
  private readonly sectionMarks = new Map<string, Mark>();

  constructor(
    readonly changelog: Changelog,
    readonly onDisk: RunSet,
    private readonly clock: Clock,
  ) {
    const { manifest } = onDisk;
    this.store = manifest.store;
    this.partition = manifest.partition;
    this.offset = manifest.offset;
    this.leaderEpoch = manifest.leaderEpoch;
    this.syncedAt = this.flushedAt = manifest.syncedAt;
    this.isComplete = onDisk.runs.length === 0;
  }

  get isEmpty(): boolean {
    return this.table.arena.end === FIRST && this.onDisk.runs.length === 0;
  }

  get isFlushed(): boolean {
    return this.flushed.at === this.committed.at && this.offset === this.onDisk.manifest.offset;
  }

  /** About what `evict` would free after a flush. */
  get spareBytes(): number {
    return this.committed.at - FIRST + this.table.arena.unusedBytes;
  }

  markOf(section: string): Mark {
    if (!this.sectionMarks.has(section)) this.sectionMarks.set(section, this.table.mark());
    return this.sectionMarks.get(section)!;
  }

  /** The value, valid until the next call. */
  read(key: Span, hash: number, committedOnly: boolean): Span | undefined {
    const { arena } = this.table;
    try {
      // Where keys are mostly new, the filters go first: the processor then waits for them and for the table at once.
      const mayBeOnDisk = !this.isComplete && (this.newKeys < MANY_NEW_KEYS || this.onDisk.mayHold(key, hash));
      let entry = this.table.find(key, hash);
      if (committedOnly) entry = arena.asOf(entry, this.committed.at);
      if (entry === NONE) {
        this.newKeys = Math.min(this.newKeys + 1, 4 * MANY_NEW_KEYS);
        return mayBeOnDisk ? this.onDisk.find(key, hash) : undefined;
      }
      this.newKeys >>= 1;
      return arena.isDeletion(entry) ? undefined : arena.value(entry, value);
    } catch (error) {
      throw this.noteDamage(error);
    }
  }

  rollBackTo(mark: Mark): void {
    if (mark.at === this.table.arena.end) return;
    this.table.truncate(mark.at);
    this.onDisk.gaps.clear();
  }

  /** Counts all that was put into the table as committed. */
  settle(): void {
    this.committed.at = this.sealed.at = this.finished.at = this.savepoint.at = this.table.arena.end;
  }

  /** Reads the runs into an empty table, after which they need not be asked. */
  preload(): void {
    if (this.isComplete || this.flushing || this.table.arena.end > FIRST) return;
    const { cursor } = this.onDisk;
    try {
      for (cursor.seek(new Span()); cursor.current; cursor.next()) {
        const { key, value } = cursor.current;
        if (value.length >= 0) this.table.put(key, key.hash(), value);
      }
      this.isComplete = true;
    } catch (error) {
      this.noteDamage(error);
    }
    this.settle();
    this.flushed.at = this.committed.at;
  }

  collectGarbage(): void {
    if (this.flushing || this.damage || !this.table.isMostlyGarbage) return;
    const { arena } = this.table;
    const flushed = this.flushed.at;
    const keep = (entry: Entry): boolean => !arena.isDeletion(entry) || (entry >= flushed && this.matters(entry));
    this.table.sweep(this.committed.at, keep, false);
  }

  /** Drops from memory what the disk holds. */
  evict(): void {
    if (this.flushing) return;
    const flushed = this.flushed.at;
    this.table.sweep(this.committed.at, (entry) => entry >= flushed, true);
    this.isComplete = this.onDisk.runs.length === 0;
    this.onDisk.gaps.clear();
  }

  /** Writes what is committed now to the disk, with its offset. */
  async flush(): Promise<void> {
    while (this.flushing) await this.flushing;
    if (this.damage || (this.isFlushed && this.syncedAt === this.onDisk.manifest.syncedAt)) return;
    await (this.flushing = this.writeRun().finally(() => (this.flushing = undefined)));
  }

  /** Starts again from nothing. */
  wipe(): Promise<void> {
    this.table.sweep(this.table.arena.end, () => false, true);
    this.offset = 0;
    this.leaderEpoch = -1;
    this.syncedAt = this.flushedAt = this.clock.now();
    this.isComplete = true;
    this.damage = undefined;
    return this.onDisk.clear(this);
  }

  /** Gives the error to throw in place of this one. */
  noteDamage(error: unknown): unknown {
    if (!(error instanceof DamagedPage)) return error;
    if (!this.damage) this.onDisk.disown();
    return (this.damage ??= new IntegrityError(
      `The local copy of store "${this.store}", partition ${this.partition}, is damaged: ${error.message}. ` +
        'Nothing is lost: start the app again, and it rebuilds the copy from the changelog.',
      { cause: error },
    ));
  }

  /** A deletion matters only if it hides something on the disk. */
  private matters(entry: Entry): boolean {
    const { arena } = this.table;
    try {
      return !arena.isDeletion(entry) || this.onDisk.mayHold(arena.key(entry, key), key.hash());
    } catch (error) {
      this.noteDamage(error);
      return true;
    }
  }

  private async writeRun(): Promise<void> {
    const { table, onDisk, offset, leaderEpoch, syncedAt } = this;
    const { generation } = onDisk;
    const end = this.committed.at;
    const entries = table.newestBetween(this.flushed.at, end, (entry) => this.matters(entry));
    const writer = onDisk.newWriter();
    for (const steps = this.sortAndAdd(entries, writer); !steps.next().done;) {
      await (writer.needsPause ? writer.pause() : nextTurn(this.clock));
      if (generation !== onDisk.generation) return writer.abandon();
    }
    const run = await writer.finish();
    if (generation !== onDisk.generation) return writer.abandon();
    this.flushed.at = end;
    this.flushedAt = this.clock.now();
    await onDisk.add(run, { offset, leaderEpoch, syncedAt });
  }

  private *sortAndAdd(entries: Int32Array, writer: RunWriter): Generator<void> {
    yield* sortEntries(this.table.arena, entries);
    for (let next = 0; (next = this.addSome(entries, next, writer)) < entries.length;) yield;
  }

  private addSome(entries: Int32Array, next: number, writer: RunWriter): number {
    const { arena } = this.table;
    while (next < entries.length && !writer.needsPause) {
      // Entries in key order lie all over the arena. Adding up their sizes has the processor fetch them side by side.
      const end = Math.min(next + ENTRIES_READ_AHEAD, entries.length);
      let bytes = 0;
      for (let ahead = next; ahead < end; ahead++) bytes += arena.size(entries[ahead]);
      writer.reserve(bytes);
      for (; next < end; next++) writer.add(arena.key(entries[next], key), arena.value(entries[next], value));
    }
    return next;
  }
}
