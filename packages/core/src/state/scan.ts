import { ByteWriter } from '../bytes/byte-writer';
import { type Entry, NONE } from './cache/arena';
import type { Copy } from './copy';
import { Span } from './keys/span';
import type { RunCursor } from './runs/run-cursor';

export interface ScanRange {
  readonly section: Span;
  readonly from: Span;
  /** Excluded. */
  readonly to: Span;
  readonly reverse: boolean;
  readonly committedOnly: boolean;
}

/** Tells whether to go on. The spans are valid during the call only. */
export type Visit = (key: Span, value: Span) => boolean;

/** Fewer dead entries than this are walked over again, which is cheaper than to remember them. */
const LEAST_GAP_ENTRIES = 16;
/** Widening a gap takes no memory. */
const LEAST_WIDENING_ENTRIES = 3;
const key = new Span();
const value = new Span();
const gapEnd = new ByteWriter();
const gapEndKey = new Span();

/** Visits the keys that exist in the range, in order, merging the table with the runs. */
export function scan(copy: Copy, range: ScanRange, visit: Visit): void {
  const { arena } = copy.table;
  const { from, to, reverse, committedOnly } = range;
  const end = committedOnly ? copy.committed.at : arena.end;
  const index = copy.table.orderedIndex(range.section);
  const deletedSince = committedOnly ? uncommittedDeletions(copy, range) : undefined;
  if (deletedSince) for (const entry of deletedSince) index.insert(entry);
  try {
    const disk = copy.isComplete ? undefined : new DiskWalk(copy, range, end);
    index.seek(reverse ? to : from);
    if (reverse) index.step(true);
    for (let goesOn = true; goesOn;) {
      let entry = index.current();
      if (entry !== NONE && (reverse ? arena.compare(entry, from) < 0 : arena.compare(entry, to) >= 0)) entry = NONE;
      const stored = disk?.nextUpTo(entry);
      if (stored) goesOn = visit(stored.key, stored.value);
      else if (entry === NONE) goesOn = false;
      else {
        const version = arena.asOf(entry, end);
        if (version !== NONE && !arena.isDeletion(version)) {
          goesOn = visit(arena.key(version, key), arena.value(version, value));
        }
        index.step(reverse);
      }
    }
    disk?.endGap();
  } catch (error) {
    throw copy.noteDamage(error);
  } finally {
    if (deletedSince) for (const entry of deletedSince) index.remove(entry);
  }
}

/** The index leaves deleted keys out, but for a committed reader these still exist. */
function uncommittedDeletions({ table, committed }: Copy, { from, to }: ScanRange): Int32Array {
  const { arena } = table;
  return table.newestBetween(
    committed.at,
    arena.end,
    (entry) => arena.isDeletion(entry) && arena.compare(entry, from) >= 0 && arena.compare(entry, to) < 0,
  );
}

/** Gives the entries of the runs that the table does not hide, and remembers long stretches with none. */
class DiskWalk {
  private current: RunCursor | undefined = undefined;
  private wasGiven = false;
  private deadEntries = 0;
  private hasJumped = false;
  private gapStart: string | undefined = undefined;

  constructor(
    private readonly copy: Copy,
    private readonly range: ScanRange,
    private readonly end: Entry,
  ) {
    const start = range.reverse ? range.to : range.from;
    if (!this.jump(start, '')) this.seek(start);
  }

  /** Goes no further than the key of the table's next entry, if there is one. */
  nextUpTo(entry: Entry): RunCursor | undefined {
    const { table } = this.copy;
    const { reverse } = this.range;
    if (this.wasGiven) this.step();
    for (let stored; (stored = this.current);) {
      const order = entry === NONE ? 1 : table.arena.compare(entry, stored.key) * (reverse ? -1 : 1);
      if (order < 0) return undefined;
      const isLive = stored.value.length >= 0;
      if (isLive && table.arena.asOf(table.find(stored.key, stored.key.hash()), this.end) === NONE) {
        this.endGap();
        this.gapStart = '';
        this.wasGiven = true;
        return stored;
      }
      if (this.gapStart === '') this.gapStart = stored.key.toText() + (reverse ? '\0' : '');
      this.deadEntries++;
      if (!this.jump(stored.key, reverse ? '\0' : '')) this.step();
    }
    return undefined;
  }

  endGap(): void {
    const { from, to, reverse, committedOnly } = this.range;
    if (this.deadEntries >= (this.hasJumped ? LEAST_WIDENING_ENTRIES : LEAST_GAP_ENTRIES) && !committedOnly) {
      const { gaps } = this.copy.onDisk;
      const reached = this.current?.key.toText();
      if (reverse) gaps.add(reached === undefined ? from.toText() : `${reached}\0`, this.gapStart ?? to.toText());
      else gaps.add(this.gapStart ?? from.toText(), reached ?? to.toText());
    }
    this.deadEntries = 0;
    this.hasJumped = false;
  }

  private jump(bound: Span, suffix: string): boolean {
    const { gaps } = this.copy.onDisk;
    const { reverse, committedOnly } = this.range;
    const gap = gaps.isEmpty || committedOnly ? undefined : gaps.at(bound.toText() + suffix, reverse);
    if (!gap) return false;
    gapEnd.length = 0;
    const text = reverse ? gap.from : gap.to;
    for (let at = 0; at < text.length; at++) gapEnd.byte(text.charCodeAt(at));
    this.seek(gapEndKey.point(gapEnd, 0, gapEnd.length));
    return (this.hasJumped = true);
  }

  private seek(bound: Span): void {
    this.copy.onDisk.cursor.seek(bound, this.range.reverse);
    this.look();
  }

  private step(): void {
    this.wasGiven = false;
    this.copy.onDisk.cursor.next();
    this.look();
  }

  private look(): void {
    const { current } = this.copy.onDisk.cursor;
    const { from, to, reverse } = this.range;
    const isInside = current && (reverse ? current.key.compare(from) >= 0 : current.key.compare(to) < 0);
    this.current = isInside ? current : undefined;
  }
}
