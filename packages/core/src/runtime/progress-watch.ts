import { partitionKey } from '../group/protocol';
import { LogError, type Position, type TopicPartition } from '../log';
import type { Runtime } from './runtime';
import type { Holding, Term } from './term';

interface Wait {
  since: number;
  /** The sum of the task's changelog offsets, while it restores. */
  restored: number;
}

/** Stands for the wait for a term, in which there are no tasks. */
const NO_TERM = '';

/**
 * Knows how far behind each task is, and for how long it has had work without committing any. It outlasts terms, so an
 * instance that recovers again and again is seen to get nowhere.
 */
export class ProgressWatch {
  /** All three are by partition. A task waits under its first. */
  private readonly waits = new Map<string, Wait>();
  private readonly committed = new Map<string, number>();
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
        input.lag > 0 || input.offset > Math.max(starts[index].offset, this.committed.get(partitionKey(input)) ?? -1),
    );
  }

  onCommitted(offsets: readonly Position[]): void {
    for (const position of offsets) {
      const key = partitionKey(position);
      this.committed.set(key, position.offset);
      this.waits.delete(key);
    }
  }

  tick(): void {
    const term = this.term();
    if (!term || !this.runtime.member.assignment) return this.noteWait(NO_TERM, 0);
    // A task that waits out an outage, its retries or another input does as it was told, and a restart would not help it.
    const waiting = [...term.holdings.values()].filter(
      (holding) => !holding.task?.isPaused && !holding.task?.inputs.isHeldUp && this.hasWork(holding),
    );
    const keys = new Set(waiting.map(keyOf));
    for (const key of this.waits.keys()) if (!keys.has(key)) this.waits.delete(key);
    for (const holding of waiting) {
      const restored = holding.task ? 0 : [...holding.restoring.values()].reduce((sum, { offset }) => sum + offset, 0);
      this.noteWait(keyOf(holding), restored);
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

  private noteWait(key: string, restored: number): void {
    if (restored > (this.waits.get(key)?.restored ?? -1))
      this.waits.set(key, { since: this.runtime.clock.now(), restored });
  }
}

function keyOf({ spec }: Holding): string {
  return partitionKey(spec.sources[0].source);
}
