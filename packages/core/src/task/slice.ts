import { OutgoingRecords } from '../output/outgoing-records';
import type { TaskState } from '../state/task-state';
import type { Tallies } from './tallies';

/** The effects of a task since it last handed some to the committer. */
export class Slice {
  outputs: OutgoingRecords | undefined = undefined;
  /** Timers and retries have effects without moving a position. */
  hasFiredTimers = false;
  oldestTimestamp = Infinity;

  /**
   * A slice that always ends within its turn is given `nextTransaction`, and writes its outputs straight into that.
   */
  constructor(
    private readonly state: Pick<TaskState, 'savepoint' | 'rollBackToSavepoint'> | undefined,
    readonly tallies: Tallies,
    private readonly nextTransaction?: () => OutgoingRecords,
  ) {}

  get records(): OutgoingRecords {
    if (this.outputs === undefined) {
      this.outputs = this.nextTransaction?.() ?? new OutgoingRecords();
      this.outputs.savepoint();
    }
    return this.outputs;
  }

  savepoint(): void {
    this.outputs?.savepoint();
    this.state?.savepoint();
    if (this.tallies.isChanged) this.tallies.savepoint();
  }

  rollBack(): void {
    this.outputs?.rollBack();
    this.state?.rollBackToSavepoint();
    this.tallies.rollBack();
  }

  /** Begins the next slice, once this one's effects have been taken over. */
  reset(): void {
    this.tallies.finishSlice();
    this.outputs = undefined;
    this.hasFiredTimers = false;
    this.oldestTimestamp = Infinity;
  }
}
