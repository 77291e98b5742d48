import { NotReady } from '../codecs/codec';
import { ConfigError, IntegrityError, OutageError, RecordError } from '../errors';
import { type CommittedOffset, isLogError } from '../log';
import { type FlowRecord, type Input, type SourcePartition } from '../records/stream-record';
import type { TaskState } from '../state/task-state';
import { sleep } from '../time/clock';
import { WallTimers } from '../timers/wall-timers';
import type { SinkNode } from '../topology/graph';
import { takeOldest } from './merge-by-time';
import { PartitionReader } from './partition-reader';
import { Pipeline, type ReceiveInput } from './pipeline';
import { Processor } from './processor';
import { Slice } from './slice';
import { type Failure, Stages } from './stages';
import type { Receive } from './step';
import type { TaskHost, TaskSpec } from './task-host';

const SLICE_INPUTS = 2048;
const SLICE_MS = 4;
const SLICE_BYTES = 2 << 20;

/** One part of a topology on one partition number, from when its state is restored until it is closed. */
export class Task {
  readonly readers: readonly PartitionReader[];
  /** Where its inputs stand after the last finished slice. */
  offsets: readonly CommittedOffset[];
  private readonly ended = new AbortController();
  private readonly slice: Slice;
  private readonly stages: Stages;
  private readonly processor: Processor;
  private readonly wallTimers: WallTimers | undefined;
  private readonly receive: ReceiveInput;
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
    const { app, clock, log, budget } = host;
    const { signal } = this.ended;
    const wake = (): void => host.wake(this);
    this.offsets = starts;
    this.slice = new Slice(state);
    const stages = (this.stages = new Stages(layout.depth, wake));
    const pipeline = new Pipeline({
      ...{ app, part, stores, layout, stages, state, clock },
      writerFor: (node) => this.writerFor(node),
      watch: host.watchSteps,
      onMisuse: (error) => signal.aborted || host.fail(error),
    });
    this.processor = new Processor(layout, stages, pipeline, this.slice, clock, {
      onBadInput: (input, failure) => this.applyPolicy(input, failure),
      onHoldUp: (input, failure) => void this.waitOut(input, failure),
    });
    this.receive = receiverOf(spec, pipeline, stages);
    const onError = (error: unknown, reader: PartitionReader): Promise<boolean> =>
      host.onFetchError(error, reader, signal);
    // The first of a topic's sources is the one that takes what was decoded ahead.
    this.readers = sources.map(
      ({ source, readBy }, index) =>
        new PartitionReader(source, starts[index], {
          log,
          budget,
          signal,
          onChunk: wake,
          onError,
          valueCodec: readBy[0].codecs.value,
          copiesChunks: layout.depth > 0 || sources.length > 1,
        }),
    );
    if (pipeline.steps.some((step) => step.timerQueues.some(({ definition }) => definition.time === 'wall'))) {
      this.wallTimers = new WallTimers(pipeline.steps, {
        clock,
        wake,
        source: sources[0].source,
        findHorizon: () => host.findHorizon(spec, signal),
        hasReached: (offsets) =>
          this.processor.again.size === 0 && this.readers.every((reader, index) => reader.position >= offsets[index]),
      });
    }
    wake();
  }

  get hasBacklog(): boolean {
    return !this.processor.isHalted && this.readers.some((reader) => reader.isBehind);
  }

  /** The oldest input that is waiting for a handler, with the steps that it waits in. */
  get waiting(): { input: Input; steps: string[]; since: number } | undefined {
    const open = this.stages.open.at(0);
    if (!open) return undefined;
    const steps = open.slots.filter((slot) => slot.isPending).map((slot) => slot.owner!.node.label);
    return { input: open.input, steps: [...new Set(steps)], since: this.waitingSince! };
  }

  /** Takes up to `limit` new inputs, finishes what it can, and tells whether there is more to do at once. */
  runSlice(limit = SLICE_INPUTS): boolean {
    if (this.ended.signal.aborted) return false;
    const { processor, slice, stages } = this;
    const oldest = stages.open.at(0);
    processor.settle();
    const isTimerDue = limit > 0 && this.wallTimers?.fire(processor, limit, () => (slice.hasFiredTimers = true));
    const hasMore = isTimerDue ? processor.hasRoom && processor.isQuiet : this.takeInputs(limit);
    processor.endTurn();
    if (processor.canEndSlice) this.endSlice();
    if (stages.open.at(0) !== oldest) this.waitingSince = this.host.clock.now();
    if (!processor.isHalted) this.wallTimers?.arm();
    return hasMore;
  }

  /** Gives up all that is not in a finished slice, and aborts the calls that are still running. */
  close(): void {
    if (this.ended.signal.aborted) return;
    this.ended.abort();
    this.wallTimers?.close();
    this.processor.close();
    this.state?.discardSlice();
  }

  private takeInputs(limit: number): boolean {
    const { processor, slice, readers, receive } = this;
    const { clock, counts } = this.host;
    const deadline = clock.now() + SLICE_MS;
    for (let taken = 0, nextLook = 1; processor.hasRoom; taken++) {
      if (taken === limit) return limit > 0;
      if (taken === nextLook) {
        if (clock.now() > deadline || (slice.outputs?.byteLength ?? 0) > SLICE_BYTES) return true;
        nextLook += Math.min(taken, 64); // reading the clock costs as much as a step
      }
      if (processor.again.size > 0) {
        processor.runAgain(receive);
        continue;
      }
      const input = takeOldest(readers);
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
    if (slice.hasFiredTimers || offsets.some(({ offset }, index) => offset !== this.offsets[index].offset)) {
      this.offsets = offsets;
      this.outages = 0;
      this.state?.finishSlice(offsets, slice.oldestTimestamp === Infinity ? undefined : slice.oldestTimestamp);
      this.host.commit(this, slice.outputs);
    }
    slice.reset();
  }

  private currentOffsets(): CommittedOffset[] {
    const firstUnfinished = new Map<SourcePartition, number>();
    for (const { source, offset } of this.processor.unfinished()) {
      if (offset >= 0 && !firstUnfinished.has(source)) firstUnfinished.set(source, offset);
      if (firstUnfinished.size === this.readers.length) break;
    }
    return this.readers.map((reader, index) => {
      const offset = firstUnfinished.get(reader.source) ?? reader.position;
      return { ...this.offsets[index], offset, leaderEpoch: reader.leaderEpochBefore(offset) };
    });
  }

  private writerFor({ to, keepsPartition }: SinkNode): Receive {
    const { slice } = this;
    const { destinations } = this.host;
    if (typeof to === 'function')
      return (record: FlowRecord) => slice.records.add(destinations.routeTo(to(record.value, record)), record, -1);
    const route = destinations.routeTo(to);
    const partition = keepsPartition ? this.spec.partition : -1;
    return (record) => slice.records.add(route, record, partition);
  }

  private applyPolicy(input: Input, failure: Failure): boolean {
    const error = this.errorOf(input, failure);
    // A timer has no bytes to set aside, and a fault of the set-up would only fail every record in turn.
    const isRecordsFault =
      input.timerId === undefined && !(failure.error instanceof ConfigError || failure.error instanceof IntegrityError);
    try {
      if (!isRecordsFault || !failure.node.onError) throw error;
      this.host.handleBadInput(failure.node.onError, input, error, this.slice);
      return true;
    } catch (reason) {
      this.host.fail(reason);
      return false;
    }
  }

  private async waitOut(input: Input, failure: Failure): Promise<void> {
    const { clock, logger } = this.host;
    const { signal } = this.ended;
    try {
      if (!(failure.error instanceof NotReady)) throw failure.error;
      await failure.error.ready;
    } catch (cause) {
      if (signal.aborted) return;
      const error = this.errorOf(input, { ...failure, error: cause });
      if (!(cause instanceof OutageError || isLogError(cause, 'unavailable'))) return this.host.fail(error);
      const pauseMs = Math.min(100 * 2 ** this.outages++, 10_000);
      logger.warn(`${error.message} Trying again in ${pauseMs} ms.`);
      await sleep(clock, pauseMs, signal);
    }
    if (signal.aborted) return;
    this.processor.isHalted = false;
    this.host.wake(this);
  }

  private errorOf({ source: { topic, partition }, offset }: Input, { node, error }: Failure): RecordError {
    return new RecordError({ topology: this.host.app, step: node.label, topic, partition, offset }, error);
  }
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
