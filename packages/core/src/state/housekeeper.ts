import type { IntegrityError } from '../errors';
import type { Cancel, Clock } from '../time/clock';
import type { Copy } from './copy';
import { unwritable } from './disk';

/** Sweeping or sorting a larger table would hold up the event loop for too long. */
const LARGEST_TABLE_BYTES = 24 << 20;
/** Over all copies. It bounds what a restart after a crash has to replay. */
const MOST_UNFLUSHED_RECORDS = 3_000_000;
/** The same once a burst is over: what it left in memory would slow down the next stop or start. */
const MOST_UNFLUSHED_WHEN_CALM = 50_000;
const FLUSH_AFTER_MS = 30_000;
const LOOK_MS = 1000;
/** Past this, flushes wait for merges, or reads would get ever slower. */
const MOST_RUNS = 24;

/** Moves committed state to the disk in the background, keeps the cache within its size, and merges runs. */
export class Housekeeper {
  /** A failed disk write. Nothing is written after it. */
  failure: IntegrityError | undefined = undefined;
  /** As of the last look. */
  private cachedBytes = 0;
  private flushing: Promise<void> | undefined = undefined;
  private merging: Promise<void> | undefined = undefined;
  private wiping: Promise<void> | undefined = undefined;
  private isWaking = false;
  private lastLook = { time: -Infinity, written: 0, isCalm: false };
  private cancelTimer: Cancel | undefined = undefined;
  private readonly stopping = new AbortController();

  constructor(
    private readonly copies: ReadonlyMap<string, Copy>,
    private readonly cacheBytes: number,
    private readonly clock: Clock,
  ) {}

  /** Writes come faster than the disk takes them. */
  get isBehind(): boolean {
    return this.flushing !== undefined && this.cachedBytes > this.cacheBytes * 1.25;
  }

  hasRoomFor(bytes: number): boolean {
    return this.measure() + bytes < this.cacheBytes / 4;
  }

  /** Something was committed. */
  wake(): void {
    if (this.isWaking || this.isStopped) return;
    this.isWaking = true;
    this.clock.soon(() => {
      this.isWaking = false;
      this.work();
    });
  }

  /** For a restore, which can outrun the disk. */
  async keepUp(): Promise<void> {
    for (this.work(); this.flushing && this.cachedBytes > this.cacheBytes;) await this.flushing;
    if (this.failure) throw this.failure;
  }

  /** Takes effect in memory at once. */
  wipe(copy: Copy): void {
    const wiped = this.guard(() => copy.wipe());
    this.wiping = Promise.all([this.wiping, wiped]).then(() => undefined);
  }

  /** Never rejects: a failure is kept. */
  async guard(job: () => Promise<unknown>): Promise<void> {
    try {
      if (!this.failure) await job();
    } catch (cause) {
      this.failure ??= unwritable(cause);
    }
  }

  async stop(): Promise<void> {
    this.stopping.abort();
    this.cancelTimer?.();
    await Promise.all([this.flushing, this.merging, this.wiping]);
    await Promise.all([...this.copies.values()].map((copy) => this.guard(() => flushOrWipe(copy))));
  }

  private get isStopped(): boolean {
    return this.stopping.signal.aborted || this.failure !== undefined;
  }

  private measure(): number {
    this.cachedBytes = 0;
    for (const copy of this.copies.values()) this.cachedBytes += copy.table.byteLength;
    return this.cachedBytes;
  }

  private work(): void {
    if (this.isStopped) return;
    this.measure();
    const copies = [...this.copies.values()];
    this.merging ??= this.start(this.nextMerge(copies), () => (this.merging = undefined));
    this.flushing ??= this.start(this.nextFlush(copies), () => (this.flushing = undefined));
    if (this.cancelTimer || copies.every((copy) => copy.isFlushed)) return;
    this.cancelTimer = this.clock.after(LOOK_MS, () => {
      this.cancelTimer = undefined;
      this.work();
    });
  }

  private start(job: (() => Promise<unknown>) | undefined, onDone: () => void): Promise<void> | undefined {
    if (!job) return undefined;
    return this.guard(job).then(() => {
      onDone();
      this.work();
    });
  }

  private nextFlush(all: Copy[]): (() => Promise<unknown>) | undefined {
    const copies = all.filter((copy) => !copy.damage);
    const spare = (copy: Copy): number => copy.spareBytes;
    // Taking several small tables at once spares the disk a sync for each.
    const fullest = largest(copies, spare, this.cacheBytes / 16);
    if (fullest.length > 0 && (this.cachedBytes > this.cacheBytes || spare(fullest[0]) > LARGEST_TABLE_BYTES)) {
      return () => Promise.all(fullest.map((copy) => this.flush(copy).then(() => copy.evict())));
    }
    const unflushed = (copy: Copy): number => copy.offset - copy.onDisk.manifest.offset;
    const now = this.clock.now();
    const total = copies.reduce((sum, copy) => sum + unflushed(copy), 0);
    const due =
      total > (this.isCalm(total, now) ? MOST_UNFLUSHED_WHEN_CALM : MOST_UNFLUSHED_RECORDS)
        ? largest(copies, unflushed, MOST_UNFLUSHED_RECORDS / 16)
        : copies.filter((copy) => !copy.isFlushed && now - copy.flushedAt >= FLUSH_AFTER_MS).slice(0, 16);
    return due.length > 0 ? () => Promise.all(due.map((copy) => this.flush(copy))) : undefined;
  }

  /** A flush waits in order to make a larger run, which is of no use once the rest of the wait would add little. */
  private isCalm(unflushed: number, time: number): boolean {
    const last = this.lastLook;
    if (time - last.time < LOOK_MS) return last.isCalm;
    const written = [...this.copies.values()].reduce((sum, copy) => sum + copy.offset, 0);
    const expected = (FLUSH_AFTER_MS * (written - last.written)) / (time - last.time);
    this.lastLook = { time, written, isCalm: Number.isFinite(last.time) && expected < unflushed };
    return this.lastLook.isCalm;
  }

  private async flush(copy: Copy): Promise<void> {
    while (copy.onDisk.runs.length > MOST_RUNS && this.merging) await this.merging;
    await copy.flush();
  }

  private nextMerge(copies: Copy[]): (() => Promise<unknown>) | undefined {
    const [copy] = largest(copies, ({ onDisk, damage }) => (damage ? 0 : onDisk.dueForMerge().length), 1);
    if (!copy) return undefined;
    return () =>
      copy.onDisk.merge(copy.onDisk.dueForMerge(), this.stopping.signal).catch((error: unknown) => {
        if (copy.noteDamage(error) === error) throw error;
      });
  }
}

export function flushOrWipe(copy: Copy): Promise<void> {
  return copy.damage ? copy.wipe() : copy.flush();
}

/** The largest copies, as many as it takes to reach `total`. */
function largest(copies: Copy[], sizeOf: (copy: Copy) => number, total: number): Copy[] {
  const sized = copies.map((copy) => ({ copy, size: sizeOf(copy) })).filter(({ size }) => size > 0);
  const chosen: Copy[] = [];
  for (const { copy, size } of sized.sort((a, b) => b.size - a.size)) {
    chosen.push(copy);
    if ((total -= size) <= 0) break;
  }
  return chosen;
}
