import { Input, type SourcePartition } from '../records/stream-record';
import type { Processor } from '../task/processor';
import type { Step } from '../task/step';
import type { Cancel, Clock } from '../time/clock';
import type { TimerQueue } from './timer-queue';

/** Where a task's partitions ended at some time: all that was sent before then lies below. */
export interface Horizon {
  readonly time: number;
  readonly offsets: readonly number[];
}

export interface WallTimersSetting {
  readonly clock: Clock;
  readonly source: SourcePartition;
  /** Resolves to nothing if the task ends first. */
  readonly findHorizon: () => Promise<Horizon | undefined>;
  /** Whether the task has taken everything below these offsets. */
  readonly hasReached: (offsets: readonly number[]) => boolean;
  readonly wake: () => void;
}

/**
 * Fires a task's wall-time timers, but only once the input is read up to their time. So after downtime a timeout does
 * not beat the payment that waits in the backlog.
 */
export class WallTimers {
  private readonly queues: { queue: TimerQueue; step: Step }[];
  /** The input is read up to this time. */
  private readUpTo = -1;
  private horizon: Horizon | 'asked' | undefined;
  private alarm: { at: number; cancel: Cancel } | undefined;
  private lastFired: Step | undefined;
  /** The keys whose timers an asynchronous step is still handling. */
  private readonly busyKeys = new Set<string>();

  constructor(
    steps: readonly Step[],
    private readonly setting: WallTimersSetting,
  ) {
    this.queues = steps.flatMap((step) =>
      step.timerQueues.filter(({ definition }) => definition.time === 'wall').map((queue) => ({ queue, step })),
    );
  }

  /** Fires up to `limit` timers, and tells whether any is still due. Records wait until none is. */
  fire(processor: Processor, limit: number, onFired: () => void): boolean {
    if (typeof this.horizon === 'object' && this.setting.hasReached(this.horizon.offsets)) {
      this.readUpTo = this.horizon.time;
      this.horizon = undefined;
    }
    // A timer that follows records in a group would run before them if the group had to run again.
    if (processor.isQuiet) this.lastFired = undefined;
    let left = limit;
    for (const { queue, step } of this.queues) {
      for (let timer; (timer = queue.firstDue(this.readUpTo)); left--) {
        // Timers enter at their step's stage, so only those of one step stay in order among themselves.
        if (left === 0 || !processor.hasRoom || !(processor.isQuiet || this.lastFired === step)) return true;
        if (step.node.definition.async && !this.claim(timer.key.identity(), processor)) return true;
        const due = timer;
        const input = new Input(this.setting.source, -1, due.at);
        input.timerId = queue.identityOf(due);
        const receive = (): void => {
          try {
            queue.fire(due, input);
          } catch (error) {
            step.setting.stages.fail(step.node, error);
          }
        };
        this.lastFired = step;
        onFired();
        processor.run(input, receive, step.setting.stage);
      }
    }
    // A handler that is still at work may set a timer that is due before the next record.
    if (this.lastFired?.node.definition.async && !processor.isQuiet) return true;
    this.lastFired = undefined;
    return false;
  }

  /** Sees to it that the task is woken when a timer may fire. */
  arm(): void {
    const { clock, findHorizon, hasReached, wake } = this.setting;
    if (this.horizon) return typeof this.horizon === 'object' && hasReached(this.horizon.offsets) ? wake() : undefined;
    const at = Math.min(...this.queues.map(({ queue }) => queue.earliest));
    if (at <= this.readUpTo) return;
    if (at <= clock.now()) {
      this.horizon = 'asked';
      void findHorizon().then((horizon) => {
        this.horizon = horizon;
        wake();
      });
    } else if (at < (this.alarm?.at ?? Infinity)) {
      this.close();
      const ring = (): void => {
        this.alarm = undefined;
        wake();
      };
      this.alarm = { at, cancel: clock.after(at - clock.now(), ring) };
    }
  }

  close(): void {
    this.alarm?.cancel();
    this.alarm = undefined;
  }

  /** A key's next timer stays in the store until the handler before it is done, which may cancel or move it. */
  private claim(key: string, processor: Processor): boolean {
    if (processor.isQuiet) this.busyKeys.clear();
    if (this.busyKeys.has(key)) return false;
    this.busyKeys.add(key);
    return true;
  }
}
