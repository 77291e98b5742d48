import { NotReady } from '../codecs/codec';
import { ConfigError, IntegrityError, OutageError } from '../errors';
import type { NewRecord } from '../output/outgoing-records';
import type { PartPolicies } from '../policies/policies';
import { delayAfter } from '../policies/retry-later';
import { FlowRecord, type Input } from '../records/stream-record';
import { recordErrorOf } from '../task/bad-inputs';
import type { Task } from '../task/task';
import { type Cancel, sleep, within } from '../time/clock';
import type { ExternalNode } from '../topology/graph';
import type { Topic } from '../topology/topic';
import { Backlog, type Cut, type Effect, Letter } from './backlog';
import type { OutboxRecord, SinkBatch, SinkOutcome } from './external';
import { type LinkHost, RELEASE_MS, TRAIL_MS } from './link';
import { encoderFor } from './outbox-record';
import { withMark } from './sink-marks';

const LONGEST_PAUSE_MS = 5000;

/**
 * Commits a task's finished slices in a database, one batch after another, and keeps the task's `offsets` at what the
 * database has. A batch that fails is tried again in halves, until the input to blame is alone.
 */
export class Delivery {
  readonly backlog: Backlog;
  isWriting = false;
  private state: 'working' | 'closed' = 'working';
  private readonly abandoned = new AbortController();
  private working: Promise<void> | undefined;
  private lastWrite: Promise<void> | undefined;
  private isMarked = false;
  /** A write went unanswered, and none has been answered since. */
  private isUnsure = false;
  private limit: number;
  private outages = 0;
  private since = 0;
  /** What the error policy has made of the oldest input so far. */
  private verdict: { attempts: number; letters?: OutboxRecord[] } | undefined;
  private cancelTrail: Cancel | undefined;
  private readonly encode: SinkBatch['encode'];
  /** Not the part's, to which every record that reaches the sink has passed. */
  private readonly policies: PartPolicies;

  constructor(
    private readonly node: ExternalNode,
    private readonly owner: string,
    private readonly task: Task,
    private readonly host: LinkHost,
  ) {
    this.backlog = new Backlog(task.offsets);
    this.limit = node.sink.batchSize;
    this.encode = encoderFor(host.runtime);
    this.policies = host.runtime.policies.of(node);
    host.signal.addEventListener('abort', () => void (this.lastWrite = this.finishWrite()));
  }

  /** How many more inputs the task may take. */
  get room(): number {
    return this.state === 'working' ? this.backlog.roomFor(this.node.sink.batchSize) : 0;
  }

  /** It waits out an outage. */
  get isPaused(): boolean {
    return this.outages > 0;
  }

  get waiting(): Task['waiting'] {
    const input = this.state === 'working' ? this.backlog.oldest : undefined;
    return input && { input, steps: [this.node.label], since: this.since };
  }

  /** For a step before the sink. The letter commits with the position that passes its input. */
  addLetter(input: Input, topic: Topic, record: NewRecord): void {
    this.backlog.stage(new Letter(input, this.encode(topic, record)));
  }

  finishSlice(ends: Task['offsets']): void {
    this.backlog.finishSlice(ends);
    if (!this.working && (!this.isMarked || this.hasWork())) this.working = this.work();
  }

  async release(): Promise<void> {
    const { task, host } = this;
    await this.lastWrite;
    const standing = this.isWriting || this.isUnsure ? 'behind' : 'at';
    task.offsets = task.offsets.map((offset) => withMark(offset, { standing, sink: this.node.sink.name }));
    host.contribute(task);
  }

  /** A write that is cut short leaves it unknown where the database stands, so it gets a little time. */
  private async finishWrite(): Promise<void> {
    this.close();
    if (this.isWriting) await within(this.host.runtime.clock, RELEASE_MS, this.working!);
    this.abandoned.abort();
  }

  private close(): void {
    this.state = 'closed';
    this.cancelTrail?.();
  }

  private hasWork(): boolean {
    const isBehind = this.backlog.ends.some(({ offset }, index) => offset > this.task.offsets[index].offset);
    return this.state === 'working' && isBehind;
  }

  private async work(): Promise<void> {
    const { task, host } = this;
    this.since = host.runtime.clock.now();
    try {
      // Before the database gets ahead of it, the group's offset has to say that it may.
      if (!this.isMarked) {
        host.contribute(task);
        await host.flush();
        this.isMarked = true;
      }
      while (this.hasWork()) await this.writeNext();
    } catch (error) {
      this.close();
      if (!host.signal.aborted) host.runtime.fail(error);
    }
    this.working = undefined;
    host.wake(task);
  }

  private async writeNext(): Promise<void> {
    const { task, host, node, owner } = this;
    const given = this.verdict?.letters;
    const cut = this.backlog.cut(task.offsets, this.verdict ? 1 : this.limit);
    const records = given ? [] : cut.effects.filter((effect) => effect instanceof FlowRecord);
    const letters = given ?? cut.effects.filter((effect) => effect instanceof Letter).map(({ record }) => record);
    let isPublishing = letters.length > 0;
    let outcome;
    try {
      this.isWriting = true;
      outcome = await node.sink.write({
        ...{ owner, records, letters, to: cut.to, signal: this.abandoned.signal },
        from: host.spec.sources.map(({ source }, index) => ({ ...source, offset: task.offsets[index].offset })),
        encode: (topic, message) => ((isPublishing = true), this.encode(topic, message)),
      });
    } catch (error) {
      this.isWriting = false;
      return this.onFailure(error, cut.effects, records.length > 0);
    }
    this.isWriting = false;
    this.onOutcome(outcome, cut, records.length);
    if (isPublishing) host.pollOutboxes();
  }

  private onOutcome(outcome: SinkOutcome, cut: Cut, recordCount: number): void {
    const { task, host } = this;
    const { name, system, batchSize } = this.node.sink;
    const offsets = outcome === 'written' ? cut.to : outcome;
    if (offsets === 'taken' || offsets.some((offset, index) => offset < task.offsets[index].offset)) {
      const what = offsets === 'taken' ? 'has another owner' : 'has gone back';
      this.isUnsure = true;
      this.close();
      return host.recover(new OutageError(`The position of sink "${name}" in ${system} ${what}.`));
    }
    if (outcome !== 'written' && !this.isUnsure)
      throw new IntegrityError(`The position of sink "${name}" in ${system} was moved on by something else.`);

    this.isUnsure = false;
    this.outages = 0;
    if (outcome === 'written' && this.verdict?.letters?.length) this.count('dead_letters');
    this.verdict = undefined;
    this.limit = Math.min(2 * this.limit, batchSize);
    this.since = host.runtime.clock.now();
    this.policies.passedSoFar += recordCount;
    this.backlog.removeBelow(offsets);
    task.offsets = task.offsets.map((old, index) => ({ ...old, offset: offsets[index], leaderEpoch: -1 }));
    if (this.state === 'closed') return;
    this.cancelTrail ??= host.runtime.clock.after(TRAIL_MS, () => {
      this.cancelTrail = undefined;
      host.contribute(task);
    });
    host.wake(task);
  }

  private async onFailure(cause: unknown, effects: readonly Effect[], hadRecords: boolean): Promise<void> {
    const { node, host } = this;
    const { app, clock, settings } = host.runtime;
    const { logger } = settings;
    if (cause instanceof OutageError) this.isUnsure = true;
    if (this.state === 'closed') return;
    if (cause instanceof NotReady)
      return void (await cause.ready.catch((error: unknown) => this.onFailure(error, effects, hadRecords)));

    const input = effects.at(0)?.input;
    const error = input && recordErrorOf(app, input, { node, error: cause });
    // Also for an outage, which may be a batch that outlasts its timeout.
    this.limit = Math.max(1, Math.ceil(effects.length / 2));
    if (cause instanceof OutageError) {
      const pauseMs = Math.min(50 * 2 ** this.outages++, LONGEST_PAUSE_MS);
      logger.warn(`${(error ?? cause).message} Trying again in ${pauseMs} ms.`);
      return sleep(clock, pauseMs, host.signal);
    }
    if (!error || !hadRecords || cause instanceof ConfigError || cause instanceof IntegrityError) throw error ?? cause;
    if (effects.at(-1)!.input !== input) return;

    const verdict = (this.verdict ??= { attempts: 0 });
    const delayMs = delayAfter(++verdict.attempts, cause, node.retries);
    if (delayMs !== undefined) {
      this.count('retries');
      return sleep(clock, delayMs, host.signal);
    }
    if (!node.onError) throw error;
    const letters: OutboxRecord[] = [];
    const write = (topic: Topic, record: NewRecord): void => void letters.push(this.encode(topic, record));
    this.policies.handle(node.onError, { input, error, now: clock.now(), logger, write });
    verdict.letters = letters;
    settings.recentErrors.add('warn', `Dead letter. ${error.message}`, `dead_letters ${node.label}`);
  }

  private count(counter: string): void {
    this.host.runtime.meters.total(this.node.label, counter).value++;
  }
}
