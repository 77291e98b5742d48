import type { Processor } from '../task/processor';
import type { Step } from '../task/step';
import { type FiringSetting, HorizonWatch } from './horizon-watch';
import type { TaskTimers } from './task-timers';
import { TimerInput } from './timer-input';
import { MOST_AT_ONCE, type TimerQueue } from './timer-queue';

/** Between two searches for upstream's horizon, a task waits this many times as long as one took, up to a limit. */
const PAUSE_PER_SEARCH = 50;
const LONGEST_PAUSE_MS = 1000;

/**
 * Does for a task's event timers what no record does. It moves time when the input is quiet, or when upstream has come
 * through a repartition, and fires the timers that are then due, or that a record left over.
 */
export class EventTimers implements TaskTimers {
  private readonly quiet: HorizonWatch;
  private readonly upstream: HorizonWatch;

  constructor(
    private readonly queues: readonly { queue: TimerQueue; step: Step }[],
    private readonly setting: FiringSetting,
  ) {
    this.quiet = new HorizonWatch(setting);
    this.upstream = new HorizonWatch(setting);
  }

  fire(processor: Processor, limit: number, onFired: () => void): boolean {
    this.quiet.update();
    if (this.upstream.update()) for (const { queue } of this.queues) queue.time.confirm();
    for (const { queue, step } of this.queues) {
      // A handler that is awaited may cancel or move the next timer.
      const most = step.node.definition.async ? 1 : Math.min(limit, MOST_AT_ONCE);
      for (let left = limit; queue.time.canSettle || queue.firstDue(queue.now()) || this.isIdle(queue); left -= most) {
        if (left <= 0 || !processor.isQuiet || !processor.hasRoom) return true;
        const input = new TimerInput(this.setting.source, 0, () => 'event time');
        const receive = (): void => {
          queue.time.settle();
          if (this.isIdle(queue)) queue.time.passQuietTime(this.quiet.readUpTo);
          step.fireDue(queue, input, most);
        };
        onFired();
        processor.run(input, receive, step.setting.stage);
      }
    }
    return false;
  }

  arm(processor: Processor): void {
    const { queues, quiet, upstream } = this;
    const isLeftOver = queues.some(({ queue }) => queue.firstDue(queue.now()));
    if (isLeftOver && processor.isQuiet) this.setting.wake();
    quiet.armFor(Math.min(...queues.map(({ queue }) => queue.time.idleUntil(queue.earliest))));
    // Only what is finished may be proposed: a record that fails takes its time back.
    const canPropose = !upstream.isWaiting && processor.canEndSlice;
    const isProposed = canPropose && queues.filter(({ queue }) => queue.time.propose()).length > 0;
    const { ms, endedAt } = upstream.lastSearch;
    upstream.arm(isProposed ? endedAt + Math.min(ms * PAUSE_PER_SEARCH, LONGEST_PAUSE_MS) : Infinity);
  }

  close(): void {
    this.quiet.close();
    this.upstream.close();
  }

  private isIdle(queue: TimerQueue): boolean {
    return queue.time.idleUntil(queue.earliest) <= this.quiet.readUpTo;
  }
}
