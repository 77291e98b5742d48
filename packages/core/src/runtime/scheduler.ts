import type { Task } from '../task/task';
import type { Clock } from '../time/clock';

export interface SchedulerHost {
  /** Whether the task may run now. If not, it stays due until `resume`. */
  mayRun(task: Task): boolean;
  /** Runs one slice, and tells whether the task has more to do at once. */
  run(task: Task): boolean;
  afterTurn(): void;
}

/** Heartbeats, commits and fetches get their turn this often. */
const TURN_MS = 4;
/** A task keeps going for this long, as its state is then warm in the processor's cache. */
const RUN_MS = 25;
/** Bounds both where the clock stands still. */
const SLICES = 16;

/** Gives tasks their turns. It is a loop, so no backlog can overflow the stack. */
export class Scheduler {
  /** In the order of their turns. */
  private readonly due = new Set<Task>();
  private isScheduled = false;
  private current: Task | undefined;
  private run = { began: 0, slices: 0 };

  constructor(
    private readonly clock: Clock,
    private readonly host: SchedulerHost,
  ) {}

  get isBusy(): boolean {
    return this.due.size > 0;
  }

  isDue(task: Task): boolean {
    return this.due.has(task);
  }

  wake(task: Task): void {
    this.due.add(task);
    this.resume();
  }

  remove(task: Task): void {
    this.due.delete(task);
  }

  resume(): void {
    if (this.isScheduled || this.due.size === 0) return;
    this.isScheduled = true;
    this.clock.soon(() => this.turn());
  }

  private turn(): void {
    const deadline = this.clock.now() + TURN_MS;
    let slices = SLICES + this.due.size;
    let task;
    while ((task = this.next()) && slices-- > 0 && this.clock.now() <= deadline) this.runSlice(task);
    this.isScheduled = false;
    if (task) this.resume();
    this.host.afterTurn();
  }

  private next(): Task | undefined {
    if (this.current && this.due.has(this.current) && this.host.mayRun(this.current)) return this.current;
    for (const task of this.due) if (this.host.mayRun(task)) return task;
    return undefined;
  }

  private runSlice(task: Task): void {
    if (task !== this.current) this.run = { began: this.clock.now(), slices: 0 };
    // Before the slice, in which the task may be woken again.
    this.due.delete(task);
    const hasMore = this.host.run(task);
    if (hasMore) this.due.add(task);
    this.current =
      hasMore && ++this.run.slices < SLICES && this.clock.now() - this.run.began < RUN_MS ? task : undefined;
  }
}
