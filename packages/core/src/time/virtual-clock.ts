import { nextTick } from 'node:process';
import { setImmediate } from 'node:timers';
import { RxactlyError } from '../errors';
import type { Cancel, Clock } from './clock';
import { type Duration, toMillis } from './duration';
import { ScopedClock } from './scoped-clock';
import { TimerQueue } from './timer-queue';

/** So that the host's own timers and I/O, such as a test's timeout, are not starved. */
const EVENTS_PER_TURN = 4096;
const resolved = Promise.resolve();

interface Goal {
  readonly deadline: number;
  readonly isReached: (() => boolean) | undefined;
  resolve(wasReached: boolean): void;
  reject(error: unknown): void;
}

/**
 * A clock that moves only when told to. Callbacks run one at a time, by due time and then in the order in which they
 * were asked for, and all promises settle between one and the next. So the same program always runs the same way.
 */
export class VirtualClock implements Clock {
  private readonly timers = new TimerQueue();
  private readonly goals = new Set<Goal>();
  private isDriving = false;
  private events = 0;

  /** More callbacks than this in one instant are taken for a loop that never waits, which would hang its caller. */
  mostAtOnce = Infinity;
  private atOnce = 0;

  constructor(private time = Date.UTC(2025, 0, 1)) {}

  now(): number {
    return this.time;
  }

  after(ms: number, callback: () => void): Cancel {
    const timer = this.timers.add(this.time + (ms > 0 ? Math.ceil(ms) : 0), callback);
    return () => void (timer.callback = undefined);
  }

  soon(callback: () => void): void {
    this.timers.add(this.time, callback);
  }

  /** When the next callback is due, or `Infinity`. */
  get nextDue(): number {
    return this.timers.first()?.due ?? Infinity;
  }

  /** A clock for one process, which can be paused or cut off. */
  child(): ScopedClock {
    return new ScopedClock(this);
  }

  /** Runs until only time can change more. */
  settle(): Promise<void> {
    return this.advance(0);
  }

  /** Runs all that comes due within that time. Like every way to run the clock, it rejects if a callback throws. */
  async advance(duration: Duration): Promise<void> {
    await this.drive(toMillis(duration, 'The time to advance'), undefined);
  }

  /** Runs until the condition holds, which is checked after every callback. Gives false if the time ran out first. */
  async runUntil(condition: () => boolean, limit: Duration = '10m'): Promise<boolean> {
    return this.drive(toMillis(limit, 'The limit'), condition);
  }

  /** Runs until the promise settles, and passes on its outcome. The promise must wait for nothing but this clock. */
  async run<T>(promise: Promise<T>, limit: Duration = '10m'): Promise<T> {
    let isSettled = false;
    const note = (): void => void (isSettled = true);
    promise.then(note, note);
    if (await this.runUntil(() => isSettled, limit)) return promise;
    throw new RxactlyError(`A promise was still pending after ${toMillis(limit, 'The limit')} ms of virtual time.`);
  }

  private drive(ms: number, isReached: Goal['isReached']): Promise<boolean> {
    return new Promise((resolve, reject) => {
      this.goals.add({ deadline: this.time + ms, isReached, resolve, reject });
      if (this.isDriving) return;
      this.isDriving = true;
      this.stepLater();
    });
  }

  // A tick that a microtask asks for runs once no microtask is left. Unlike setImmediate, it takes no system call.
  private readonly stepAfterMicrotasks = (): void => nextTick(this.step);

  private stepLater(): void {
    if (++this.events % EVENTS_PER_TURN === 0) setImmediate(this.stepAfterMicrotasks);
    else void resolved.then(this.stepAfterMicrotasks);
  }

  private readonly step = (): void => {
    try {
      this.takeStep();
    } catch (error) {
      for (const goal of this.goals) goal.reject(error);
      this.goals.clear();
    }
    if (this.goals.size > 0) this.stepLater();
    else this.isDriving = false;
  };

  private takeStep(): void {
    let nearest!: Goal;
    for (const goal of this.goals) {
      if (goal.isReached?.()) return this.finish(goal, true);
      if (!nearest || goal.deadline < nearest.deadline) nearest = goal;
    }
    const timer = this.timers.first();
    if (!timer || timer.due > nearest.deadline) {
      this.time = nearest.deadline;
      return this.finish(nearest, false);
    }
    this.atOnce = timer.due === this.time ? this.atOnce + 1 : 0;
    if (this.atOnce > this.mostAtOnce) throw new RxactlyError('Something runs round and round, and never waits.');
    const callback = timer.callback!;
    timer.callback = undefined;
    this.time = timer.due;
    callback();
  }

  private finish(goal: Goal, wasReached: boolean): void {
    this.goals.delete(goal);
    goal.resolve(wasReached);
  }
}
