import { partitionKey } from '../group/protocol';
import { LogError, type Position, type TopicPartition } from '../log';
import type { Task } from '../task/task';
import type { Runtime } from './runtime';
import type { Holding, Term } from './term';

interface Wait {
  readonly since: number;
  /** The one with which the wait began. A later one is doing that work again. */
  readonly task: Task | undefined;
  /** What rises with progress that is no commit. */
  readonly mark: number;
}

/** Stands for the wait for a term, in which there are no tasks. */
const NO_TERM = '';
const LATELY_MS = 2000;

/**
 * Knows how far behind each task is, and for how long it has had work without committing any. It outlasts terms, so an
 * instance that recovers again and again is seen to get nowhere.
 */
export class ProgressWatch {
  /** All three are by partition. A task waits under its first. */
  private readonly waits = new Map<string, Wait>();
  private readonly committed = new Map<string, { offset: number; time: number }>();
  private stableOffsets = new Map<string, number>();

  constructor(
    private readonly runtime: Pick<Runtime, 'clock' | 'log' | 'member'>,
    private readonly term: () => Term | undefined,
  ) {}

  /** The longest of all waits. */
  get stalledMs(): number {
    const now = this.runtime.clock.now();
    return [...this.waits.values()].reduce((longest, { since }) => Math.max(longest, now - since), 0);
  }

  stalledMsOf(holding: Holding): number {
    const wait = this.waits.get(keyOf(holding));
    return wait ? Math.max(0, this.runtime.clock.now() - wait.since) : 0;
  }

  /** Where each input stands, and how many offsets are left. Nothing, until the task's offsets have been read. */
  inputsOf({ task, starts }: Holding): (Position & { lag: number })[] {
    return (task?.offsets ?? starts).map(({ topic, partition, offset }, index) => {
      const asked = this.stableOffsets.get(partitionKey({ topic, partition })) ?? -1;
      const end = Math.max(task?.readers[index]?.stableOffset ?? -1, asked);
      return { topic, partition, offset, lag: Math.max(0, end - offset) };
    });
  }

  hasWork(holding: Holding): boolean {
    const { task, starts, phase } = holding;
    if (!task || phase !== 'running' || task.hasBacklog || task.waiting) return true;
    return this.inputsOf(holding).some(
      (input, index) =>
        input.lag > 0 ||
        input.offset > Math.max(starts[index].offset, this.committed.get(partitionKey(input))?.offset ?? -1),
    );
  }

  /** A task that keeps up has no work at most moments. */
  hasCommittedLately(holding: Holding): boolean {
    return this.runtime.clock.now() - (this.committed.get(keyOf(holding))?.time ?? -Infinity) < LATELY_MS;
  }

  onCommitted(offsets: readonly Position[]): void {
    const time = this.runtime.clock.now();
    for (const position of offsets) {
      const key = partitionKey(position);
      this.committed.set(key, { offset: position.offset, time });
      this.waits.delete(key);
    }
  }

  tick(): void {
    const term = this.term();
    if (!term || !this.runtime.member.assignment) return this.noteWait(NO_TERM, undefined, 0);
    const waiting = [...term.holdings.values()].filter((holding) => !waitsForOthers(holding) && this.hasWork(holding));
    const keys = new Set(waiting.map(keyOf));
    for (const key of this.waits.keys()) if (!keys.has(key)) this.waits.delete(key);
    for (const holding of waiting) {
      const { task, restoring } = holding;
      const restored = [...restoring.values()].reduce((sum, { offset }) => sum + offset, 0);
      // Where state comes before a call, many slow calls may have to end before anything can commit.
      this.noteWait(keyOf(holding), task, task ? (task.waiting?.since ?? 0) : restored);
    }
  }

  /** A task that is slow, stuck or restoring does not fetch, and so would not see its backlog grow. */
  async askForEnds(): Promise<void> {
    const behind: TopicPartition[] = [...(this.term()?.holdings.values() ?? [])].flatMap((holding) =>
      this.inputsOf(holding).flatMap(({ topic, partition, lag }) =>
        lag > 0 || !holding.task ? [{ topic, partition }] : [],
      ),
    );
    try {
      const offsets = behind.length > 0 ? await this.runtime.log.offsets(behind, 'stable') : [];
      this.stableOffsets = new Map(offsets.map((offset, index) => [partitionKey(behind[index]), offset]));
    } catch (error) {
      // The tasks' own requests report what is wrong with the cluster.
      if (!(error instanceof LogError)) throw error;
    }
  }

  private noteWait(key: string, task: Task | undefined, mark: number): void {
    const wait = this.waits.get(key);
    if (!wait || (task === wait.task && mark > wait.mark))
      this.waits.set(key, { since: this.runtime.clock.now(), task, mark });
    // So that a restore after a recovery counts as progress, for as long as it advances.
    else if (!task && wait.task) this.waits.set(key, { since: wait.since, task, mark });
  }
}

/** For an outage to end, its retries, another input or its database. A restart would not help it. */
function waitsForOthers({ task, phase, link }: Holding): boolean {
  return task ? task.isPaused || task.inputs.isHeldUp : phase === 'starting' && link !== undefined;
}

function keyOf({ spec }: Holding): string {
  return partitionKey(spec.sources[0].source);
}
