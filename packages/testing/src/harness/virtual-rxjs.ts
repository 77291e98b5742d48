import { AsyncLocalStorage } from 'node:async_hooks';
import type { Cancel, Clock } from '@rxactly/core/time/clock';
import { asyncScheduler, type SchedulerAction, Subscription } from 'rxjs';

type Work<T> = (this: SchedulerAction<T>, state?: T) => void;

const scope = new AsyncLocalStorage<Clock | undefined>();
let isInstalled = false;

/** RxJS's time operators use the clock within `work` and all that follows from it, and real time everywhere else. */
export function inVirtualTime<T>(clock: Clock, work: () => T): T {
  if (!isInstalled) install();
  return scope.run(clock, work);
}

export function inRealTime<T>(work: () => T): T {
  return scope.run(undefined, work);
}

/** The clock of the `inVirtualTime` that led to this call, if any. */
export function currentClock(): Clock | undefined {
  return scope.getStore();
}

function install(): void {
  const realNow = asyncScheduler.now;
  const realSchedule = asyncScheduler.schedule.bind(asyncScheduler);
  isInstalled = true;
  asyncScheduler.now = () => currentClock()?.now() ?? realNow();
  asyncScheduler.schedule = <T>(work: Work<T>, delay?: number, state?: T): Subscription => {
    const clock = currentClock();
    return clock ? new VirtualAction(clock, work).schedule(state, delay) : realSchedule(work, delay, state);
  };
}

class VirtualAction<T> extends Subscription implements SchedulerAction<T> {
  private cancel: Cancel | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly work: Work<T>,
  ) {
    super();
    this.add(() => this.cancel?.());
  }

  schedule(state?: T, delay = 0): Subscription {
    this.cancel?.();
    // As with Node's timers, a repeat takes at least a millisecond. Otherwise interval(0) would stop time.
    if (!this.closed) this.cancel = this.clock.after(Math.max(delay, this.cancel ? 1 : 0), () => this.work(state));
    return this;
  }
}
