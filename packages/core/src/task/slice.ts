import { StagedRecords } from '../output/staged-records';
import type { TaskState } from '../state/task-state';

/** Shared by all tasks, since few have a slice open at any one time. */
const spareBuffers: StagedRecords[] = [];
const LARGEST_SPARE_BYTES = 4 << 20;

/** The effects of a task since it last handed some to the committer. */
export class Slice {
  outputs: StagedRecords | undefined = undefined;
  /** Timers have effects without moving a position. */
  hasFiredTimers = false;
  oldestTimestamp = Infinity;
  private savedOutputs = 0;

  constructor(private readonly state: TaskState | undefined) {}

  get records(): StagedRecords {
    return (this.outputs ??= spareBuffers.pop() ?? new StagedRecords());
  }

  savepoint(): void {
    this.savedOutputs = this.outputs === undefined ? 0 : this.outputs.count;
    this.state?.savepoint();
  }

  rollBack(): void {
    if (this.outputs) this.outputs.count = this.savedOutputs;
    this.state?.rollBackToSavepoint();
  }

  /** Begins the next slice, once this one's effects have been taken over. */
  reset(): void {
    if (this.outputs && this.outputs.byteLength < LARGEST_SPARE_BYTES && spareBuffers.length < 8) {
      this.outputs.count = 0;
      spareBuffers.push(this.outputs);
    }
    this.outputs = undefined;
    this.savedOutputs = 0;
    this.hasFiredTimers = false;
    this.oldestTimestamp = Infinity;
  }
}
