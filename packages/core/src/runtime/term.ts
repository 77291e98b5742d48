import { IntegrityError } from '../errors';
import type { Link, LinkHost } from '../external/link';
import { OutboxLink } from '../external/outbox-link';
import { SinkLink } from '../external/sink-link';
import { isLogError, LogError, type LogProducer, type OutgoingBatch, type Position, type TopicPartition } from '../log';
import type { OutgoingRecords } from '../output/outgoing-records';
import type { RestoreProgress } from '../state/task-state';
import { FetchBudget } from '../task/fetch-budget';
import type { PartitionReader } from '../task/partition-reader';
import { Task } from '../task/task';
import type { TaskHost, TaskSpec } from '../task/task-host';
import { Committer } from './committer';
import { findHorizon } from './horizon';
import type { Runtime } from './runtime';
import { Scheduler } from './scheduler';
import { checkStateAgainst, findStarts, outOfRange, recreated, type Start } from './start-positions';
import { stageStartRecords } from './start-records';

/** A task from when it is assigned until it is released. */
export interface Holding {
  readonly spec: TaskSpec;
  phase: 'starting' | 'restoring' | 'running' | 'releasing';
  task: Task | undefined;
  /** For a task that commits in a database, or reads from one. */
  link?: Link;
  /** Where its inputs begin. Empty until that is read. */
  starts: readonly Position[];
  readonly restoring: Map<string, RestoreProgress>;
  readonly cancel: AbortController;
}

const TRANSACTION_BYTES = 16 << 20;
const LEAST_TRANSACTION_BYTES = 64 << 10;

/**
 * All the work of one producer epoch. After anything unclear the term is dropped whole, with its tasks and all that
 * they have not committed, and the next one starts from what the log says. That is the only way of recovery.
 */
export class Term {
  readonly holdings = new Map<string, Holding>();
  /** Kept until a task starts or ends, since each turn and each query asks for them. */
  private running: Task[] | undefined = undefined;
  /** Resolves with the reason why the term cannot go on. */
  readonly ended: Promise<unknown>;
  private phase: 'working' | 'draining' | 'dropped' = 'working';
  private resolveEnded!: (reason: unknown) => void;
  private readonly committer: Committer;
  private readonly scheduler: Scheduler;
  private readonly budget = new FetchBudget();
  private onDrained: (() => void) | undefined;

  constructor(
    private readonly runtime: Runtime,
    producer: LogProducer,
  ) {
    const { clock, member, topicMap, trouble, guard } = runtime;
    this.ended = new Promise((resolve) => (this.resolveEnded = resolve));
    this.scheduler = new Scheduler(clock, {
      mayRun: (task) => this.mayRun(task),
      run: (task) => this.run(task),
      afterTurn: () => this.afterTurn(),
    });
    this.committer = new Committer(producer, {
      clock,
      groupId: runtime.app,
      meters: runtime.meters,
      // In case it was their size that made the last transactions fail.
      maxBytes: () => Math.max(TRANSACTION_BYTES / 2 ** trouble.failures, LEAST_TRANSACTION_BYTES),
      membership: () => member.membership!,
      awaitRebalance: async () => {
        await member.confirm();
        if (this.phase === 'dropped') throw new LogError('stale-generation', 'The tasks were lost in a rebalance.');
      },
      hasBacklog: () =>
        !runtime.copies?.isFull &&
        !this.tasks.some((task) => guard.isCautious(task)) &&
        (this.scheduler.isBusy || this.tasks.some((task) => task.hasBacklog)),
      verify: () => topicMap.verifyKeysStayPut(),
      onCommitted: (offsets) => {
        for (const link of this.links) link.onCommitted?.(offsets);
        runtime.onCommitted(offsets);
      },
      onRoom: () => this.scheduler.resume(),
      onFailure: (error, batches) => this.onCommitFailure(error, batches),
    });
  }

  get tasks(): readonly Task[] {
    return (this.running ??= [...this.holdings.values()].flatMap(({ task, phase }) =>
      phase === 'running' ? [task!] : [],
    ));
  }

  get links(): Link[] {
    return [...this.holdings.values()].flatMap(({ link }) => link ?? []);
  }

  /** Also those that are still being released. */
  get partitions(): TopicPartition[] {
    return [...this.holdings.values()].flatMap(({ spec }) => spec.sources.map(({ source }) => source));
  }

  /** Brings the tasks in line with the assignment. Those that stay are not touched. */
  reconcile(): void {
    const { member, topicMap, copies } = this.runtime;
    const { assignment } = member;
    if (this.phase !== 'working' || !assignment) return;
    const wanted = new Map(topicMap.tasksFor(assignment.active).map((spec) => [spec.id, spec]));
    const leaving = [...this.holdings.values()].filter(
      ({ spec, phase }) => phase !== 'releasing' && !wanted.has(spec.id),
    );
    if (leaving.length > 0) this.guarded(this.release(leaving));

    // A task whose topics changed starts only once its former self has committed.
    const releasing = [...this.holdings.values()].filter(({ phase }) => phase === 'releasing');
    const isFree = ({ id, part, partition }: TaskSpec): boolean =>
      !this.holdings.has(id) && !releasing.some(({ spec }) => spec.part === part && spec.partition === partition);
    const arriving = [...wanted.values()].filter(isFree);
    if (arriving.length > 0) this.guarded(this.start(arriving));

    const inUse = [...this.holdings.values()].map(({ spec }) => spec);
    copies?.keep(inUse, topicMap.tasksFor([...assignment.warming, ...assignment.standby]));
    member.announceReleases();
    this.runtime.onTasksChanged();
  }

  /** Takes no more inputs, and resolves when no handler is at work. */
  drain(): Promise<void> {
    if (this.phase === 'working') this.phase = 'draining';
    for (const { phase, cancel } of this.holdings.values()) if (phase !== 'running') cancel.abort();
    return new Promise((resolve) => {
      this.onDrained = resolve;
      this.afterTurn();
    });
  }

  /** Closes the tasks, and resolves once what they have finished is committed. */
  finish(): Promise<void> {
    return this.closeAndCommit([...this.holdings.values()]);
  }

  drop(reason?: unknown): void {
    if (this.phase === 'dropped') return;
    this.phase = 'dropped';
    this.committer.close();
    for (const holding of this.holdings.values()) {
      this.close(holding);
      holding.task?.state?.dropUncommitted();
    }
    this.holdings.clear();
    this.resolveEnded(reason);
  }

  private async start(specs: readonly TaskSpec[]): Promise<void> {
    const holdings = specs.map((spec): Holding => ({
      spec,
      phase: 'starting',
      task: undefined,
      starts: [],
      restoring: new Map(),
      cancel: new AbortController(),
    }));
    for (const holding of holdings) this.holdings.set(holding.spec.id, holding);
    await this.findStartsAndRun(holdings);
  }

  private async findStartsAndRun(assigned: readonly Holding[]): Promise<void> {
    const { log, group, topicMap, settings, trouble, signal } = this.runtime;
    const isCancelled = ({ cancel }: Holding): boolean => cancel.signal.aborted;
    const holdings = assigned.filter((holding) => !isCancelled(holding));
    const sources = holdings.flatMap(({ spec }) => spec.sources.map(({ source }) => source));
    let starts: Start[] | undefined;
    try {
      // The offsets come first. They are stable only once the last owner's transaction has ended, changelog and all.
      starts = await trouble.persist('Reading offsets', signal, async () =>
        holdings.every(isCancelled)
          ? undefined
          : findStarts(sources, { log, group, topicMap, signal, startAt: settings.startAt }),
      );
    } catch (error) {
      // What we read of a task that has gone to another member need not fit together.
      if (holdings.some(isCancelled)) return this.findStartsAndRun(holdings);
      throw error;
    }
    if (!starts) return;
    await Promise.all(
      holdings.map((holding) => this.restoreAndRun(holding, starts.splice(0, holding.spec.sources.length))),
    );
  }

  private async restoreAndRun(holding: Holding, starts: readonly Start[]): Promise<void> {
    const { app, copies, trouble, destinations, clock } = this.runtime;
    const { spec } = holding;
    const { signal } = holding.cancel;
    const link = (holding.link = this.linkFor(spec, signal));
    const positions = link
      ? await trouble.persist('Reading positions from the database', signal, () => link.open(starts))
      : starts.map(({ position }) => position);
    holding.starts = positions ?? [];
    const onProgress = (progress: RestoreProgress): void => void holding.restoring.set(progress.store, progress);
    let state;
    if (spec.part.stores.length > 0 && !signal.aborted) {
      holding.phase = 'restoring';
      this.runtime.onTasksChanged();
      state = await trouble.persist('Restoring state', signal, () => copies!.restore(spec, signal, onProgress));
    }
    if (spec.part.globals.length > 0 && !signal.aborted) {
      holding.phase = 'restoring';
      this.runtime.onTasksChanged();
      await trouble.persist('Loading global tables', signal, () =>
        this.runtime.fences.loadGlobals(spec.part, onProgress),
      );
    }
    if (signal.aborted || !positions) return;
    if (state) checkStateAgainst(positions, state, app);
    holding.task = new Task(spec, state, positions, { ...this.hostForTask(), ...link?.overrides });
    holding.phase = 'running';
    this.running = undefined;
    const notes = starts.flatMap((start) => start.notes);
    if (notes.length > 0) this.committer.add(holding.task, stageStartRecords(notes, app, destinations, clock.now()));
    this.runtime.onTasksChanged();
  }

  /** A task counts as released only once its last transaction has ended. */
  private async release(holdings: readonly Holding[]): Promise<void> {
    await this.closeAndCommit(holdings);
    for (const { spec } of holdings) this.holdings.delete(spec.id);
    this.reconcile();
  }

  private async closeAndCommit(holdings: readonly Holding[]): Promise<void> {
    for (const holding of holdings) this.close(holding);
    const releases = holdings.flatMap(({ link, task }) => (link && task ? [link.release()] : []));
    if (releases.length > 0) await Promise.all(releases);
    await this.committer.flush();
  }

  private close(holding: Holding): void {
    holding.phase = 'releasing';
    this.running = undefined;
    holding.cancel.abort();
    holding.task?.close();
    if (holding.task) this.scheduler.remove(holding.task);
  }

  private mayRun(task: Task): boolean {
    const { copies, guard } = this.runtime;
    if (this.committer.isFull || (copies?.isFull && !this.committer.isIdle)) return false;
    if (!guard.isActive) return true;
    // A record that blocks would outlast any transaction that was open beside it.
    const suspect = this.tasks.find((other) => guard.isCautious(other) && other.waiting);
    if (suspect) return task === suspect;
    const isSuspectDue = this.tasks.some((other) => guard.isCautious(other) && this.scheduler.isDue(other));
    return !isSuspectDue || this.committer.isIdle;
  }

  private run(task: Task): boolean {
    const { clock, guard } = this.runtime;
    const began = clock.now();
    const allowed = guard.beforeSlice(task);
    const limit = this.phase === 'working' ? allowed : 0;
    try {
      const hasMore = task.runSlice(limit);
      guard.afterSlice(task, clock.now() - began);
      return hasMore || (limit === 0 && this.phase === 'working' && !task.waiting);
    } catch (error) {
      // Not a step's error, so the slice may be in any shape.
      this.drop(error);
      return false;
    }
  }

  private afterTurn(): void {
    this.committer.consider();
    if (this.onDrained && !this.tasks.some((task) => task.waiting)) this.onDrained();
  }

  private linkFor(spec: TaskSpec, signal: AbortSignal): Link | undefined {
    const { runtime, committer, scheduler } = this;
    const host: LinkHost = {
      ...{ runtime, spec, signal },
      wake: (task) => scheduler.wake(task),
      contribute: (task) => {
        committer.add(task, undefined);
        committer.consider();
      },
      flush: () => committer.flush(),
      recover: (reason) => this.drop(reason),
      pollOutboxes: () => this.links.forEach((link) => link.poll?.()),
    };
    const { sink, outbox } = spec.part;
    return sink ? new SinkLink(sink, host) : outbox && new OutboxLink(outbox, host);
  }

  private hostForTask(): TaskHost {
    const { runtime } = this;
    const { app, log, clock, settings, destinations, counts, trouble, guard } = runtime;
    const findEnd = <T>(signal: AbortSignal, find: () => Promise<T>): Promise<T | undefined> =>
      trouble.persist('Finding the end of the input', signal, find).catch((error: unknown) => void this.drop(error));
    let stateBytes = 0;
    return {
      ...{ app, log, clock, destinations, counts },
      logger: settings.logger,
      meters: runtime.meters,
      recentErrors: settings.recentErrors,
      tracing: settings.tracing,
      policies: runtime.policies,
      budget: this.budget,
      topicMap: runtime.topicMap,
      watchSteps: guard.watchSteps,
      wake: (task) => this.scheduler.wake(task),
      nextTransaction: () => this.committer.records,
      commit: (task: Task, outputs: OutgoingRecords | undefined) => {
        const before = stateBytes;
        stateBytes = task.state?.finishedBytes ?? 0;
        this.committer.add(task, outputs, stateBytes >= before ? stateBytes - before : stateBytes);
      },
      onFetchError: (error, reader, signal) => this.onFetchError(error, reader, signal),
      findHorizon: (spec, signal) => findEnd(signal, () => findHorizon(spec, runtime, signal)),
      findEnds: (spec, signal) => findEnd(signal, () => runtime.fences.findEnds(spec)),
      fail: (error) => runtime.fail(error),
    };
  }

  private async onFetchError(
    error: unknown,
    { source, fetchOffset }: PartitionReader,
    signal: AbortSignal,
  ): Promise<boolean> {
    const { app, log, trouble, member } = this.runtime;
    try {
      if (isLogError(error, 'topic-changed')) throw recreated(source, app, error);
      if (isLogError(error, 'out-of-range')) {
        // If we were replaced unawares, the new owner may rightly have purged a repartition topic past our position.
        await member.confirm();
        throw await outOfRange(source, fetchOffset, app, log, error);
      }
      await trouble.endure(error, `Reading topic "${source.topic}"`, signal);
      return true;
    } catch (reason) {
      if (signal.aborted) return false;
      if (isLogError(reason, 'unavailable')) return true;
      this.runtime.fail(reason);
      return false;
    }
  }

  private onCommitFailure(error: unknown, batches: readonly OutgoingBatch[]): void {
    if (isLogError(error, 'too-large'))
      this.runtime.destinations.onTooLarge(batches.filter(({ topic }) => topic === (error.topic ?? topic)));
    this.drop(error);
  }

  private guarded(work: Promise<void>): void {
    work.catch(async (error: unknown) => {
      // If we were replaced meanwhile, what we read does not fit together only because the new owner went on.
      if (error instanceof IntegrityError) await this.runtime.member.confirm();
      if (this.phase !== 'dropped') this.runtime.fail(error);
    });
  }
}
