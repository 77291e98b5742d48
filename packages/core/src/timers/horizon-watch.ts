import type { SourcePartition } from '../records/stream-record';
import type { Cancel, Clock } from '../time/clock';

/** Where a task's partitions ended at some time: all that was sent before then lies below. */
export interface Horizon {
  readonly time: number;
  readonly offsets: readonly number[];
}

/** What a task lends to those who fire its timers. */
export interface FiringSetting {
  readonly clock: Clock;
  readonly source: SourcePartition;
  /** Resolves to nothing if the task ends first. */
  readonly findHorizon: () => Promise<Horizon | undefined>;
  /** Whether the task has taken everything below these offsets. */
  readonly hasReached: (offsets: readonly number[]) => boolean;
  readonly wake: () => void;
}

/** Finds out, when asked to, up to which wall time a task has read its input. */
export class HorizonWatch {
  readUpTo = -1;
  /** How long it took to find the last horizon, and when that was over. */
  lastSearch = { ms: 0, endedAt: -Infinity };
  private horizon: Horizon | 'asked' | undefined;
  private alarm: { at: number; cancel: Cancel } | undefined;

  constructor(private readonly setting: FiringSetting) {}

  get isWaiting(): boolean {
    return this.horizon !== undefined;
  }

  /** Brings `readUpTo` up to date, and tells whether the task has just reached the horizon that was asked for. */
  update(): boolean {
    if (typeof this.horizon !== 'object' || !this.setting.hasReached(this.horizon.offsets)) return false;
    this.readUpTo = this.horizon.time;
    this.horizon = undefined;
    return true;
  }

  /** Asks for a horizon at that wall time, unless one is awaited, and wakes the task when there is news. */
  arm(at: number): void {
    const { clock, findHorizon, hasReached, wake } = this.setting;
    if (this.horizon) return typeof this.horizon === 'object' && hasReached(this.horizon.offsets) ? wake() : undefined;
    const now = clock.now();
    if (at <= now) {
      this.horizon = 'asked';
      void findHorizon().then((horizon) => {
        this.horizon = horizon;
        this.lastSearch = { ms: clock.now() - now, endedAt: clock.now() };
        wake();
      });
    } else if (at < (this.alarm?.at ?? Infinity)) {
      this.close();
      const ring = (): void => {
        this.alarm = undefined;
        wake();
      };
      this.alarm = { at, cancel: clock.after(at - now, ring) };
    }
  }

  /** As `arm`, for something that is due once the input is read up to that time. */
  armFor(dueAt: number): void {
    this.arm(dueAt <= this.readUpTo ? Infinity : dueAt);
  }

  close(): void {
    this.alarm?.cancel();
    this.alarm = undefined;
  }
}
