import type { CommittedOffset } from '../log';
import type { Runtime } from '../runtime/runtime';
import type { Start } from '../runtime/start-positions';
import type { Task } from '../task/task';
import type { TaskHost, TaskSpec } from '../task/task-host';

/** A task's tie to a database, from before it starts until it is released. */
export interface Link {
  /** Gives where the task starts. It is called again after an outage. */
  open(starts: readonly Start[]): Promise<CommittedOffset[]>;
  /** What the task uses in place of Kafka. */
  readonly overrides: Pick<TaskHost, 'deliveryFor' | 'fetcher'>;
  /** Whether it waits for the database now. */
  readonly isBusy: boolean;
  /** Looks for new records at once. */
  poll?(): void;
  onCommitted?(offsets: readonly CommittedOffset[]): void;
  /** After the task is closed: leaves Kafka and the database in step, unless the database takes too long. */
  release(): Promise<void>;
}

export interface LinkHost {
  readonly runtime: Runtime;
  readonly spec: TaskSpec;
  /** Aborts when the task is released or dropped. */
  readonly signal: AbortSignal;
  wake(task: Task): void;
  /** Puts the task's offsets in the next Kafka transaction. */
  contribute(task: Task): void;
  /** Resolves once all that was contributed is committed, and never if the term ends first. */
  flush(): Promise<void>;
  /** Goes back to the last commit. */
  recover(reason: unknown): void;
  pollOutboxes(): void;
}

/** How long a database may hold up a rebalance or a stop. */
export const RELEASE_MS = 2000;
/** How often the side that does not decide, the group's offset or the outbox's rows, is brought up to date. */
export const TRAIL_MS = 1000;

export const HOW_TO_RESET = 'To start afresh on purpose, stop the app and run rxactly reset.';
