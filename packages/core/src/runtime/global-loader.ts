import { NotReady } from '../codecs/codec';
import { IntegrityError } from '../errors';
import { isLogError, type Log, type TopicPartition } from '../log';
import { existingTopic, type PrepareCodec, prepareCodecs } from '../output/destinations';
import type { RestoreProgress } from '../state/task-state';
import type { GlobalRows } from '../tables/global-rows';
import { FetchBudget } from '../task/fetch-budget';
import { PartitionReader } from '../task/partition-reader';
import { sleep } from '../time/clock';
import type { Plan } from '../topology/plan';
import type { Runtime } from './runtime';

const METADATA_MS = 3000;

export function globalsOf(plan: Plan): GlobalRows[] {
  return [...new Set(plan.parts.flatMap((part) => part.globals))];
}

/** Checks that the topics of the global tables exist, and prepares their codecs. */
export async function openGlobals(plan: Plan, log: Log, prepare: PrepareCodec): Promise<void> {
  for (const rows of globalsOf(plan)) {
    const { topic } = rows;
    rows.open(await existingTopic(log, topic.name), await prepareCodecs(prepare, topic, topic.name, 'read'));
  }
}

/** Reads a global table's topic from its beginning, outside the group, for as long as the instance runs. */
export class GlobalLoader {
  private readonly readers: PartitionReader[] = [];
  private readonly budget = new FetchBudget();
  private readonly waiting = new Set<() => void>();
  private isApplying = false;
  private hasWarned = false;
  private readonly fail = (error: unknown): void => void (this.runtime.signal.aborted || this.runtime.fail(error));

  constructor(
    private readonly rows: GlobalRows,
    private readonly runtime: Runtime,
  ) {}

  start(): void {
    this.watchPartitions().catch(this.fail);
  }

  /** Resolves once the table has all that was sent to its topic by now. */
  async catchUp(onProgress?: (progress: RestoreProgress) => void): Promise<void> {
    const { readers } = this;
    const ends = await this.runtime.log.offsets(
      this.partitionsUpTo(readers.length || this.rows.info.partitions),
      'end',
    );
    const endOffset = ends.reduce((sum, end) => sum + end);
    await new Promise<void>((resolve) => {
      const look = (): void => {
        const left = ends.reduce((sum, end, index) => sum + Math.max(0, end - (readers[index]?.position ?? -1)), 0);
        onProgress?.({ store: this.rows.info.name, partition: -1, offset: Math.max(0, endOffset - left), endOffset });
        if (left > 0) return;
        this.waiting.delete(look);
        resolve();
      };
      this.waiting.add(look);
      look();
    });
  }

  private async watchPartitions(): Promise<void> {
    const { log, choreClock, trouble, signal } = this.runtime;
    const { name, partitions } = this.rows.info;
    await trouble.persist(`Reading topic "${name}"`, signal, () => this.addPartitions(partitions));
    for (await sleep(choreClock, METADATA_MS, signal); !signal.aborted; await sleep(choreClock, METADATA_MS, signal)) {
      await trouble.persist('Reading metadata', signal, async () => {
        for (const info of await log.describeTopics([name])) await this.addPartitions(info.partitions);
      });
    }
  }

  private async addPartitions(count: number): Promise<void> {
    const { log, signal } = this.runtime;
    const added = this.partitionsUpTo(count).slice(this.readers.length);
    if (added.length === 0) return;
    const offsets = await log.offsets(added, 'earliest');
    const setting = {
      ...{ log, signal, budget: this.budget, copiesChunks: true },
      onChunk: () => void this.apply().catch(this.fail),
      onError: (error: unknown) => this.onFetchError(error),
    };
    for (const [index, place] of added.entries()) {
      const source = { ...place, topicId: this.rows.info.id };
      this.readers.push(new PartitionReader(source, { offset: offsets[index], leaderEpoch: -1 }, setting));
    }
  }

  private async apply(): Promise<void> {
    const { trouble, settings, signal } = this.runtime;
    const { name } = this.rows.info;
    if (this.isApplying) return;
    this.isApplying = true;
    for (let reader; !signal.aborted && (reader = this.oldest());) {
      const input = reader.peek()!;
      try {
        if (input.keyLength >= 0) this.rows.put(input);
        else if (!this.hasWarned) settings.logger.warn(`Global table "${name}" leaves out records that have no key.`);
        this.hasWarned ||= input.keyLength < 0;
        reader.skip();
      } catch (error) {
        if (!(error instanceof NotReady)) throw error;
        await error.ready.catch((cause: unknown) => trouble.endure(cause, `Reading topic "${name}"`, signal));
      }
    }
    this.isApplying = false;
    for (const look of this.waiting) look();
  }

  /** By time, since a key has rows in several partitions once its topic has grown. */
  private oldest(): PartitionReader | undefined {
    let oldest: PartitionReader | undefined;
    let isWaiting = false;
    for (const reader of this.readers) {
      const head = reader.peek();
      if (!head) isWaiting ||= reader.isBehind;
      else if (!oldest || head.timestamp < oldest.peek()!.timestamp) oldest = reader;
    }
    return isWaiting ? undefined : oldest;
  }

  private async onFetchError(error: unknown): Promise<boolean> {
    const { trouble, signal } = this.runtime;
    const { name } = this.rows.info;
    try {
      if (isLogError(error, 'topic-changed', 'out-of-range')) {
        throw new IntegrityError(
          `The topic of global table "${name}" was deleted, or lost records that were not yet read. Start the app ` +
            'again, and it loads what the topic has now.',
          { cause: error },
        );
      }
      await trouble.endure(error, `Reading topic "${name}"`, signal);
      return true;
    } catch (reason) {
      if (isLogError(reason, 'unavailable')) return true;
      this.fail(reason);
      return false;
    }
  }

  private partitionsUpTo(count: number): TopicPartition[] {
    return Array.from({ length: count }, (_, partition) => ({ topic: this.rows.info.name, partition }));
  }
}
