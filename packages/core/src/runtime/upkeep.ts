import { messageOf } from '../errors';
import { partitionKey } from '../group/protocol';
import { isLogError, type Position } from '../log';
import type { Reader } from '../task/task-inputs';
import { sleep } from '../time/clock';
import { ProgressWatch } from './progress-watch';
import type { Runtime } from './runtime';
import { TICK_MS } from './stall-guard';
import type { Term } from './term';

const METADATA_MS = 3000;
const PURGE_MS = 10_000;
const FIRST_REPORT_MS = 30_000;

/** What an instance does by the clock: it watches its topics, purges repartitions and reports what is stuck. */
export class Upkeep {
  readonly progress: ProgressWatch;
  private readonly purgeable = new Map<string, Position>();
  private readonly blocked = new WeakMap<Reader, { offset: number; since: number }>();
  /** Each report comes after twice the wait of the one before. */
  private readonly nextReportMs = new WeakMap<object, number>();

  constructor(
    private readonly runtime: Runtime,
    private readonly term: () => Term | undefined,
  ) {
    this.progress = new ProgressWatch(runtime, term);
  }

  start(): void {
    this.every(TICK_MS, () => this.inspect());
    this.every(METADATA_MS, () => this.watchTopics());
    this.every(METADATA_MS, () => this.progress.askForEnds());
    if (this.runtime.topicMap.plan.relays.length > 0) this.every(PURGE_MS, () => this.purge());
  }

  onCommitted(offsets: readonly Position[]): void {
    this.progress.onCommitted(offsets);
    for (const position of offsets)
      if (this.runtime.topicMap.isRelay(position.topic)) this.purgeable.set(partitionKey(position), position);
  }

  /** For how long another producer's open transaction has kept the reader from going on. */
  blockedMs(reader: Reader): number {
    const block = this.blocked.get(reader);
    return block?.offset === reader.stableOffset ? this.runtime.clock.now() - block.since : 0;
  }

  async purge(): Promise<void> {
    const positions = [...this.purgeable.values()];
    this.purgeable.clear();
    try {
      if (positions.length > 0) await this.runtime.log.deleteRecords(positions);
    } catch (error) {
      if (!isLogError(error, 'closed'))
        this.runtime.settings.logger.warn(`Could not purge repartition topics: ${messageOf(error)}`);
    }
  }

  private every(ms: number, job: () => void | Promise<void>): void {
    const { choreClock: clock, signal } = this.runtime;
    const loop = async (): Promise<void> => {
      for (await sleep(clock, ms, signal); !signal.aborted; await sleep(clock, ms, signal)) await job();
    };
    loop().catch((error: unknown) => signal.aborted || this.runtime.fail(error));
  }

  private async watchTopics(): Promise<void> {
    const { topicMap, member, trouble, signal } = this.runtime;
    if (await trouble.persist('Reading metadata', signal, () => topicMap.refresh())) member.rejoin();
  }

  private inspect(): void {
    const { clock, guard } = this.runtime;
    const tasks = this.term()?.tasks ?? [];
    this.progress.tick();
    guard.tick(tasks);
    for (const { waiting, readers } of tasks) {
      if (waiting) {
        const { source, offset } = waiting.input;
        const what = `Step "${waiting.steps.join('" or "')}" has not finished offset ${offset} of topic "${source.topic}", partition ${source.partition}`;
        this.report(waiting.input, clock.now() - waiting.since, what, 'Give its calls a timeout.');
      }
      for (const reader of readers) this.inspectReader(reader);
    }
  }

  private inspectReader(reader: Reader): void {
    const { source, position, stableOffset, endOffset } = reader;
    if (position < stableOffset || endOffset <= stableOffset) return void this.blocked.delete(reader);
    if (this.blocked.get(reader)?.offset !== stableOffset)
      this.blocked.set(reader, { offset: stableOffset, since: this.runtime.clock.now() });
    const what = `Topic "${source.topic}", partition ${source.partition} is blocked by an open transaction at offset ${stableOffset}`;
    this.report(
      this.blocked.get(reader)!,
      this.blockedMs(reader),
      what,
      'Its producer has to end it; kafka-transactions.sh finds it.',
    );
  }

  private report(subject: object, ms: number, what: string, advice: string): void {
    if (ms < (this.nextReportMs.get(subject) ?? FIRST_REPORT_MS)) return;
    this.nextReportMs.set(subject, 2 * ms);
    this.runtime.settings.logger.warn(`${what}, after ${Math.round(ms / 1000)} s. ${advice}`);
  }
}
