import type { Processor } from '../task/processor';
import type { Step } from '../task/step';
import { EventTimers } from './event-timers';
import type { FiringSetting } from './horizon-watch';
import { WallTimers } from './wall-timers';

/** Fires those of a task's timers that are inputs of their own. */
export interface TaskTimers {
  /** Fires about `limit` timers at most, and tells whether any is still due. Records wait until none is. */
  fire(processor: Processor, limit: number, onFired: () => void): boolean;
  /** Sees to it that the task is woken when a timer may fire. */
  arm(processor: Processor): void;
  close(): void;
}

/** Empty for a task with no timers but those that its records fire. */
export function taskTimersOf(steps: readonly Step[], setting: FiringSetting): TaskTimers[] {
  const all = steps.flatMap((step) => step.timerQueues.map((queue) => ({ queue, step })));
  const wall = all.filter(({ queue }) => queue.definition.time === 'wall');
  const event = all.filter(({ queue: { definition } }) => definition.mayLag || definition.rules.idleTimeout < Infinity);
  return [
    ...(wall.length > 0 ? [new WallTimers(wall, setting)] : []),
    ...(event.length > 0 ? [new EventTimers(event, setting)] : []),
  ];
}
