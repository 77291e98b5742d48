import type { TopicPartition } from '../log';
import type { RestoreProgress } from '../state/task-state';
import type { TaskSpec } from '../task/task-host';
import { within } from '../time/clock';
import type { Part } from '../topology/plan';
import { GlobalLoader, globalsOf } from './global-loader';
import { awaitParts, partsBefore } from './horizon';
import type { Runtime } from './runtime';

interface Question {
  readonly partitions: TopicPartition[];
  readonly ends: Promise<number[] | undefined>;
}

/** Commits of other instances are not seen, so they are asked for, at first often. */
const [FIRST_POLL_MS, LONGEST_POLL_MS] = [10, 250];

/** Tells tasks that merge their inputs, or that look into global tables, when they have all that was sent before. */
export class Fences {
  private readonly loaders: Map<object, GlobalLoader>;
  /** The tasks of a part that ask in one turn share the answer. */
  private readonly gathering = new Map<Part, Question>();
  private nextCommit!: Promise<void>;
  private announceCommit: () => void = () => {};

  constructor(private readonly runtime: Runtime) {
    this.loaders = new Map(globalsOf(runtime.topicMap.plan).map((rows) => [rows, new GlobalLoader(rows, runtime)]));
    this.onCommitted();
  }

  start(): void {
    for (const loader of this.loaders.values()) loader.start();
  }

  onCommitted(): void {
    this.announceCommit();
    this.nextCommit = new Promise((resolve) => (this.announceCommit = resolve));
  }

  /** Resolves once the part's global tables have all that was sent to them by now. */
  async loadGlobals({ globals }: Part, onProgress?: (progress: RestoreProgress) => void): Promise<void> {
    await Promise.all(globals.map((rows) => this.loaders.get(rows)!.catchUp(onProgress)));
  }

  /** Where the task's partitions end, once all that was sent to the app by now has got there. */
  async findEnds({ part, sources }: TaskSpec): Promise<number[] | undefined> {
    let question = this.gathering.get(part);
    if (!question) {
      const partitions: TopicPartition[] = [];
      const ends = Promise.resolve().then(() => this.ask(part, partitions));
      this.gathering.set(part, (question = { partitions, ends }));
    }
    const end = question.partitions.push(...sources.map(({ source }) => source));
    return (await question.ends)?.slice(end - sources.length, end);
  }

  private async ask(part: Part, partitions: readonly TopicPartition[]): Promise<number[] | undefined> {
    const { runtime } = this;
    const { log, clock, topicMap, signal } = runtime;
    this.gathering.delete(part);
    // Parts that feed each other would wait for each other.
    const before = partsBefore(part, topicMap.plan).filter((one) => !partsBefore(one, topicMap.plan).includes(part));
    let polls = 0;
    const pause = (): (() => Promise<unknown>) => {
      const { nextCommit } = this;
      return () => within(clock, Math.min(FIRST_POLL_MS * 2 ** polls++, LONGEST_POLL_MS), nextCommit);
    };
    await Promise.all([awaitParts(before, runtime, signal, pause), this.loadGlobals(part)]);
    // Not the stable offset: an open transaction can hold that below a record which is committed.
    return signal.aborted ? undefined : log.offsets(partitions, 'end');
  }
}
