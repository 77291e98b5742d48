import { NotReady } from '../codecs/codec';
import { OutageError } from '../errors';
import type { Delivery } from '../external/delivery';
import { type CommittedOffset, isLogError } from '../log';
import { WaitedInput } from '../policies/waiting-records';
import { type FlowRecord, type Input, type SourcePartition } from '../records/stream-record';
import { sharedAbortController } from '../abort-controller';
import type { TaskState } from '../state/task-state';
import { sleep } from '../time/clock';
import { type TaskTimers, taskTimersOf } from '../timers/task-timers';
import type { ExternalNode, SinkNode } from '../topology/graph';
import { BadInputs, recordErrorOf } from './bad-inputs';
import { markingLane } from './lane-header';
import { LaneReader } from './lane-reader';
import { Pipeline, type ReceiveInput } from './pipeline';
import { Processor } from './processor';
import { Slice } from './slice';
import { type Failure, Stages } from './stages';
import type { Receive } from './step';
import { Tallies } from './tallies';
import type { TaskHost, TaskSpec } from './task-host';
import { type Reader, TaskInputs } from './task-inputs';
import { TracedProcessor, TracedStages } from './traced-stages';
import { runningSpan } from './tracing';
import { WaitingRoom } from './waiting-room';

const SLICE_INPUTS = 2048;
const SLICE_MS = 4;
const MOST_OUTPUT_BYTES = 32 << 20;

/** One part of a topology on one partition number, from when its state is restored until it is closed. */
export class Task {
  readonly inputs: TaskInputs;
  readonly readers: readonly Reader[];
  /** Where its inputs stand after the last finished slice, or for a sink in a database, after its last batch. */
  offsets: readonly CommittedOffset[];
  readonly tallies: Tallies;
  private readonly ended = sharedAbortController();
  private readonly delivery: Delivery | undefined;
  private readonly slice: Slice;
  private readonly stages: Stages;
  private readonly processor: Processor;
  private readonly timers: readonly TaskTimers[];
  private readonly receive: ReceiveInput;
  private readonly room: WaitingRoom | undefined;
  private readonly badInputs: BadInputs;
  /** Of the app's `counts.inputs`, how many were this task's after its last slice, and how many are other tasks'. */
  private ownInputs = 0;
  private otherInputs = 0;
  private outages = 0;
  /** When its oldest unfinished input last changed, while it has any open. */
  private waitingSince: number | undefined;

  constructor(
    readonly spec: TaskSpec,
    readonly state: TaskState | undefined,
    starts: readonly CommittedOffset[],
    private readonly host: TaskHost,
  ) {
    const { part, stores, layout, sources } = spec;
    const { app, clock, meters, tracing } = host;
    const { signal } = this.ended;
    const wake = tracing ? (): void => tracing.outside(() => host.wake(this)) : (): void => host.wake(this);
    const tallies = (this.tallies = new Tallies(meters));
    this.offsets = starts;
    const delivery = (this.delivery = host.deliveryFor?.(this));
    this.slice = new Slice(
      delivery?.backlog ?? state,
      tallies,
      layout.worksAhead ? () => host.nextTransaction() : undefined,
    );
    const stages = (this.stages = tracing
      ? new TracedStages(layout.depth, wake, app, tracing)
      : new Stages(layout.depth, wake));
    const pipeline = new Pipeline({
      ...{ app, part, stores, layout, stages, state, clock, tallies },
      writerFor: (node) => (tracing ? stamping(this.writerFor(node)) : this.writerFor(node)),
      logger: host.logger,
      watch: host.watchSteps,
      onMisuse: (error) => signal.aborted || host.fail(error),
    });
    this.processor = new (tracing ? TracedProcessor : Processor)(layout, stages, pipeline, this.slice, clock, {
      onBadInput: (input, failure) => {
        this.countPassed(1);
        return this.badInputs.handle(input, failure);
      },
      onRewind: () => this.room?.onRewind(),
      onHoldUp: (input, failure) => void this.waitOut(input, failure),
    });
    const receive = receiverOf(spec, pipeline, stages);
    const { slice } = this;
    this.room =
      part.retries && new WaitingRoom(part.retries, { sources, state: state!, stages, slice, clock, receive, wake });
    this.receive = this.room?.receive ?? receive;
    this.badInputs = new BadInputs(part, host, slice, this.room, delivery);
    this.inputs = new TaskInputs(spec, starts, state, host, { signal, wake });
    this.readers = this.inputs.readers;
    this.timers = taskTimersOf(pipeline.steps, {
      clock,
      wake,
      source: sources[0].source,
      findHorizon: () => host.findHorizon(spec, signal),
      hasReached: (offsets) =>
        this.processor.again.size === 0 && this.readers.every((reader, index) => reader.position >= offsets[index]),
    });
    wake();
  }

  /** It waits out an outage, or has too many records to retry. */
  get isPaused(): boolean {
    return (
      this.processor.isHalted || (this.room !== undefined && this.room.space <= 0) || this.delivery?.isPaused === true
    );
  }

  get hasBacklog(): boolean {
    return !this.isPaused && this.delivery?.room !== 0 && this.inputs.hasBacklog;
  }

  /** How many records wait for a retry, or behind one. */
  get recordsToRetry(): number {
    return this.room?.size ?? 0;
  }

  /** The oldest input that is waiting for a handler, with the steps that it waits in. */
  get waiting(): { input: Input; steps: string[]; since: number } | undefined {
    const open = this.stages.open.at(0);
    if (!open) return this.delivery?.waiting;
    const steps = open.slots.filter((slot) => slot.isPending).map((slot) => slot.owner!.node.label);
    return { input: open.input, steps: [...new Set(steps)], since: this.waitingSince! };
  }

  /** Of the reader's first record that is not finished, as far as that is known. */
  oldestTimestampIn(reader: Reader): number | undefined {
    const undelivered = this.delivery?.backlog.oldest;
    if (undelivered?.source === reader.source) return undelivered.timestamp;
    for (const input of this.processor.unfinished())
      if (input.source === reader.source && input.offset >= 0 && !(input instanceof WaitedInput))
        return input.timestamp;
    return reader.nextTimestamp;
  }

  /** Takes up to `limit` new inputs, finishes what it can, and tells whether there is more to do at once. */
  runSlice(limit = SLICE_INPUTS): boolean {
    if (this.ended.signal.aborted) return false;
    const { processor, slice, stages } = this;
    const oldest = stages.open.at(0);
    this.otherInputs = this.host.counts.inputs - this.ownInputs;
    // Beginning a chunk frees its share of the budget, which a task that is held up must not keep from the others.
    for (const reader of this.readers) reader.peek();
    processor.settle();
    const onFired = (): boolean => (slice.hasFiredTimers = true);
    const isTimerDue = limit > 0 && this.timers.some((timers) => timers.fire(processor, limit, onFired));
    const hasMore = isTimerDue ? processor.hasRoom && processor.isQuiet : this.takeRetriesAndInputs(limit);
    processor.endTurn();
    this.countPassed(0);
    if (processor.canEndSlice) this.endSlice();
    if (stages.open.at(0) !== oldest) this.waitingSince = this.host.clock.now();
    if (limit > 0 && !processor.isHalted) for (const timers of this.timers) timers.arm(processor);
    if (limit > 0) this.room?.arm(processor);
    return hasMore;
  }

  /** Gives up all that is not in a finished slice, and aborts the calls that are still running. */
  close(): void {
    if (this.ended.signal.aborted) return;
    this.ended.abort();
    for (const timers of this.timers) timers.close();
    this.room?.close();
    this.processor.close();
    this.state?.discardSlice();
  }

  private takeRetriesAndInputs(limit: number): boolean {
    const { room, processor } = this;
    if (!room) return this.takeInputs(Math.min(limit, this.delivery?.room ?? limit));
    const released = room.release(processor, limit, this.host.clock.now() + SLICE_MS);
    // Any unfinished input may yet have to wait.
    const space = Math.max(0, room.space - processor.unfinishedCount);
    // A chunk that is not begun holds some of the budget for fetches, which other tasks need during a pause.
    if (space === 0) for (const reader of this.readers) reader.peek();
    return this.takeInputs(Math.min(limit - released, processor.again.size + space)) || released > 0;
  }

  private takeInputs(limit: number): boolean {
    const { processor, slice, inputs, receive } = this;
    const { clock, counts } = this.host;
    const deadline = clock.now() + SLICE_MS;
    for (let taken = 0, nextLook = 1; processor.hasRoom; taken++) {
      if (taken === limit) return limit > 0;
      if (taken === nextLook) {
        if (clock.now() > deadline || (slice.outputs?.byteLength ?? 0) > MOST_OUTPUT_BYTES) return true;
        nextLook += Math.min(taken, 64); // reading the clock costs as much as a step
      }
      if (processor.again.size > 0) {
        processor.runAgain(receive);
        continue;
      }
      const input = inputs.take();
      if (input === undefined) break;
      counts.inputs++;
      if (input.timestamp < slice.oldestTimestamp) slice.oldestTimestamp = input.timestamp;
      processor.run(input, receive);
    }
    return false;
  }

  private endSlice(): void {
    const { slice } = this;
    const offsets = this.currentOffsets();
    if (this.delivery) this.delivery.finishSlice(offsets);
    else if (slice.hasFiredTimers || offsets.some(({ offset }, index) => offset !== this.offsets[index].offset)) {
      this.offsets = offsets;
      this.outages = 0;
      this.state?.finishSlice(offsets, slice.oldestTimestamp === Infinity ? undefined : slice.oldestTimestamp);
      this.host.commit(this, slice.outputs);
    }
    slice.reset();
  }

  private currentOffsets(): CommittedOffset[] {
    const firstUnfinished = new Map<SourcePartition, number>();
    for (const input of this.processor.unfinished()) {
      if (input instanceof WaitedInput) continue;
      const { source, offset } = input;
      if (offset >= 0 && !firstUnfinished.has(source)) firstUnfinished.set(source, offset);
      if (firstUnfinished.size === this.readers.length) break;
    }
    return this.readers.map((reader, index) => {
      const saved = reader instanceof LaneReader ? reader.save(this.processor.unfinished()) : undefined;
      if (saved?.hasChanged) this.slice.hasFiredTimers = true;
      const offset = saved?.offset ?? firstUnfinished.get(reader.source) ?? reader.position;
      return { ...this.offsets[index], offset, leaderEpoch: reader.leaderEpochBefore(offset) };
    });
  }

  private writerFor(node: SinkNode | ExternalNode): Receive {
    const { slice, delivery } = this;
    if (node.type === 'external') return (record) => delivery!.backlog.stage(record);
    const { to, keepsPartition } = node;
    const { destinations } = this.host;
    if (typeof to === 'function')
      return (record: FlowRecord) => slice.records.add(destinations.routeTo(to(record.value, record)), record, -1);
    const route = destinations.routeTo(to);
    const partition = keepsPartition ? this.spec.partition : -1;
    const write: Receive = (record) => slice.records.add(route, record, partition);
    return node.marksLane ? markingLane(this.spec.partition, write) : write;
  }

  private countPassed(failing: number): void {
    this.ownInputs = this.host.counts.inputs - this.otherInputs;
    this.badInputs.countPassed(this.ownInputs - this.processor.unfinishedCount - failing);
  }

  private async waitOut(input: Input, failure: Failure): Promise<void> {
    const { clock, logger } = this.host;
    const { signal } = this.ended;
    try {
      if (!(failure.error instanceof NotReady)) throw failure.error;
      await failure.error.ready;
    } catch (cause) {
      if (signal.aborted) return;
      const error = recordErrorOf(this.host.app, input, { ...failure, error: cause });
      if (!(cause instanceof OutageError || isLogError(cause, 'unavailable'))) return this.host.fail(error);
      const pauseMs = Math.min(100 * 2 ** this.outages++, 10_000);
      logger.warn(`${error.message} Trying again in ${pauseMs} ms.`);
      await sleep(clock, pauseMs, signal);
    }
    if (signal.aborted) return;
    this.processor.isHalted = false;
    this.host.wake(this);
  }
}

function stamping(write: Receive): Receive {
  return (record) => write(runningSpan()?.stamp(record) ?? record);
}

/** What hands an input to each of the sources that read its topic. */
function receiverOf({ sources }: TaskSpec, pipeline: Pipeline, stages: Stages): ReceiveInput {
  const readers = new Map(
    sources.map(({ source, readBy }) => [source, readBy.map(({ node, codecs }) => pipeline.reader(node, codecs))]),
  );
  const all = [...readers.values()].flat();
  if (all.length === 1) return all[0];
  return (input) => {
    for (const read of readers.get(input.source)!) if (!stages.failure) read(input);
  };
}
