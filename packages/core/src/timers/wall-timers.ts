import type { Processor } from '../task/processor';
import type { Step } from '../task/step';
import { type FiringSetting, HorizonWatch } from './horizon-watch';
import type { TaskTimers } from './task-timers';
import type { TimerQueue } from './timer-queue';

/**
 * Fires a task's wall-time timers, but only once the input is read up to their time. So after downtime a timeout does
 * not beat the payment that waits in the backlog.
 */
export class WallTimers implements TaskTimers {
  private readonly watch: HorizonWatch;
  private lastFired: Step | undefined;
  /** The keys whose timers an asynchronous step is still handling. */
  private readonly busyKeys = new Set<string>();

  constructor(
    private readonly queues: readonly { queue: TimerQueue; step: Step }[],
    private readonly setting: FiringSetting,
  ) {
    this.watch = new HorizonWatch(setting);
  }

  fire(processor: Processor, limit: number, onFired: () => void): boolean {
    this.watch.update();
    // A timer that follows records in a group would run before them if the group had to run again.
    if (processor.isQuiet) this.lastFired = undefined;
    let left = limit;
    for (const { queue, step } of this.queues) {
      for (let timer; (timer = queue.firstDue(this.watch.readUpTo)); left--) {
        // Timers enter at their step's stage, so only those of one step stay in order among themselves.
        if (left === 0 || !processor.hasRoom || !(processor.isQuiet || this.lastFired === step)) return true;
        if (step.node.definition.async && !this.claim(timer.key.identity(), processor)) return true;
        const due = timer;
        const input = queue.inputOf(due, this.setting.source);
        this.lastFired = step;
        onFired();
        processor.run(input, () => step.fire(queue, due, input), step.setting.stage);
      }
    }
    // A handler that is still at work may set a timer that is due before the next record.
    if (this.lastFired?.node.definition.async && !processor.isQuiet) return true;
    this.lastFired = undefined;
    return false;
  }

  arm(): void {
    this.watch.armFor(Math.min(...this.queues.map(({ queue }) => queue.earliest)));
  }

  close(): void {
    this.watch.close();
  }

  /** A key's next timer stays in the store until the handler before it is done, which may cancel or move it. */
  private claim(key: string, processor: Processor): boolean {
    if (processor.isQuiet) this.busyKeys.clear();
    if (this.busyKeys.has(key)) return false;
    this.busyKeys.add(key);
    return true;
  }
}
