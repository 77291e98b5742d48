import { NotReady } from '../codecs/codec';
import { OutageError } from '../errors';
import type { Input } from '../records/stream-record';
import type { Clock } from '../time/clock';
import { Fifo } from './fifo';
import { isAsync, type Layout } from './layout';
import type { Pipeline, ReceiveInput } from './pipeline';
import type { Slice } from './slice';
import type { Failure, OpenInput, Stages } from './stages';

export interface ProcessorEvents {
  /** Applies the error policy, with the input's effects undone. Tells whether the task may go on past it. */
  onBadInput(input: Input, failure: Failure): boolean;
  /** The input is not to blame, and comes again once the task is resumed. */
  onHoldUp(input: Input, failure: Failure): void;
  /** All unfinished inputs were undone, and are in `again`. */
  onRewind(): void;
}

const FIRST_GROUP = 16;
/** A group should end about this soon, or within a few of its calls if those are slower. */
const GROUP_MS = 200;

/**
 * Takes inputs through a pipeline so that each has all of its effects or none.
 *
 * Where effects fall in the last stage alone, those of one input lie together, and a savepoint before them undoes it.
 * Where state comes before an asynchronous step, the effects of the open inputs are interleaved. They then form a
 * group, which ends as a whole, and which runs again if one of them fails.
 */
export class Processor {
  /** Inputs to take again before any new one. */
  readonly again = new Fifo<Input>();
  /** An input failed for good, or is held up. Nothing is taken until this is cleared. */
  isHalted = false;
  private readonly verdicts = new WeakMap<Input, Failure>();
  /** The group's inputs that are through. */
  private done: OpenInput[] = [];
  private groupLimit = FIRST_GROUP;
  private groupBegan = 0;
  private firstResultMs = 0;
  private isGroupClosed = false;

  constructor(
    private readonly layout: Layout,
    protected readonly stages: Stages,
    private readonly pipeline: Pipeline,
    private readonly slice: Slice,
    private readonly clock: Clock,
    private readonly events: ProcessorEvents,
  ) {}

  get isQuiet(): boolean {
    return this.stages.open.size === 0;
  }

  /** Whether the slice holds the effects of finished inputs alone. */
  get canEndSlice(): boolean {
    return this.layout.worksAhead || this.isQuiet;
  }

  get hasRoom(): boolean {
    if (this.isHalted) return false;
    const open = this.stages.open.size;
    if (open === 0) return true;
    // An input that is known to fail is dealt with when all before it are done.
    if (this.again.size > 0 && this.verdicts.has(this.again.at(0)!)) return false;
    if (this.layout.worksAhead) return open < this.layout.window;
    return !this.isGroupClosed && open + this.done.length < Math.min(this.groupLimit, this.layout.window);
  }

  get unfinishedCount(): number {
    return this.done.length + this.stages.open.size + this.again.size;
  }

  /** The inputs that were taken and are not finished, oldest first. */
  *unfinished(): Generator<Input> {
    for (const { input } of this.done) yield input;
    for (let index = 0; index < this.stages.open.size; index++) yield this.stages.open.at(index)!.input;
    for (let index = 0; index < this.again.size; index++) yield this.again.at(index)!;
  }

  run(input: Input, receive: ReceiveInput, stage = 0): void {
    const { stages } = this;
    const wasQuiet = stages.open.size === 0;
    if (wasQuiet) this.slice.savepoint();
    stages.begin(input, stage);
    receive(input);
    if (stages.end()) {
      if (stages.failure) this.onFailure(input, stages.failure);
      return;
    }
    if (wasQuiet && !this.layout.worksAhead) this.beginGroup();
    this.settle();
  }

  runAgain(receive: ReceiveInput): void {
    const input = this.again.shift()!;
    const verdict = this.verdicts.get(input);
    if (verdict) this.judge(input, verdict);
    else this.run(input, receive);
  }

  /** Finishes the open inputs whose results have come. */
  settle(): void {
    const { stages, layout } = this;
    for (stages.advance(); stages.canComplete();) {
      if (layout.worksAhead) this.slice.savepoint();
      const open = stages.completeFirst();
      if (open.failure) this.onFailure(open.input, open.failure, open);
      else if (!layout.worksAhead) this.addToGroup(open);
    }
  }

  /** A group takes only what was at hand when it began, or under a steady trickle it would never end. */
  endTurn(): void {
    this.isGroupClosed = true;
  }

  close(): void {
    this.isHalted = true;
    this.stages.cancel();
    this.pipeline.disconnect();
  }

  private onFailure(input: Input, failure: Failure, open?: OpenInput): void {
    const { steps } = this.pipeline;
    this.slice.rollBack();
    for (const step of steps) for (const timers of step.timerQueues) timers.forget();

    const isHoldUp = failure.error instanceof NotReady || failure.error instanceof OutageError;
    const isAlone = this.layout.worksAhead || (this.done.length === 0 && this.isQuiet);
    // A step with state may still be writing for this input, and one that broke has lost the other inputs' records.
    const isContained = steps.every(
      (step) => !isAsync(step.node) || !(step.isBroken || step.node.definition.stores.length > 0),
    );
    if (isAlone && isContained && !isHoldUp) {
      for (const step of steps) if (step.isBroken) step.connect();
      if (this.judge(input, failure)) for (const proceed of open?.onPassed ?? []) proceed();
      return;
    }
    this.rewind(input, open);
    this.groupLimit = Math.ceil(this.groupLimit / 2);
    if (isHoldUp) {
      this.isHalted = true;
      this.events.onHoldUp(input, failure);
    } else if (input.timerId === undefined) this.verdicts.set(input, failure);
    else this.judge(input, failure);
  }

  private judge(input: Input, failure: Failure): boolean {
    this.slice.savepoint();
    if (this.events.onBadInput(input, failure)) return true;
    this.slice.rollBack();
    this.rewind(input);
    this.isHalted = true;
    return false;
  }

  /** Puts back the input with all that is unfinished around it, and starts the steps afresh. */
  private rewind(input: Input, open?: OpenInput): void {
    const later = this.stages.cancel();
    for (const one of [...this.done, ...(open ? [open] : []), ...later])
      this.stages.remember(one, this.layout.feedsSteps);
    const inputs = [
      ...this.done.map((one) => one.input),
      input,
      ...later.map((one) => one.input),
      ...this.again.drain(),
    ];
    // Timers are back in their stores.
    for (const one of inputs) if (one.timerId === undefined) this.again.push(one);
    this.done = [];
    for (const step of this.pipeline.steps) step.connect();
    this.events.onRewind();
  }

  private beginGroup(): void {
    this.groupBegan = this.clock.now();
    this.isGroupClosed = false;
  }

  private addToGroup(open: OpenInput): void {
    if (this.done.push(open) === 1) this.firstResultMs = this.clock.now() - this.groupBegan;
    if (!this.isQuiet) return;
    const isQuick = this.clock.now() - this.groupBegan <= Math.max(GROUP_MS, 4 * this.firstResultMs);
    if (!isQuick) this.groupLimit = Math.ceil(this.groupLimit / 2);
    else if (this.done.length >= this.groupLimit) this.groupLimit *= 2;
    this.done = [];
  }
}
