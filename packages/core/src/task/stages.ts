import { isDeepStrictEqual } from 'node:util';
import type { Deferred } from '../operators/define-operator';
import type { FlowRecord, Input } from '../records/stream-record';
import type { GraphNode } from '../topology/graph';
import { Fifo } from './fifo';
import { idempotencyKeyOf } from './idempotency-key';

export interface Failure {
  readonly node: GraphNode;
  readonly error: unknown;
  /** Set if it was a timer that failed, or a timer's output, and not the record that made the timer due. */
  readonly timer?: Input;
}

/** An asynchronous step, as its slots know it. */
export interface SlotOwner {
  readonly node: GraphNode;
  /** The topology and the step, as idempotency keys name them. */
  readonly identity: readonly string[];
}

/** An input that has begun and is not yet done. */
export class OpenInput {
  readonly slots: Slot[] = [];
  pendingSlots = 0;
  failure: Failure | undefined = undefined;
  /** For when the task goes on past the failure. */
  readonly onPassed: (() => void)[] = [];

  constructor(readonly input: Input) {}
}

/** A record's place in the queue between two stages. */
export class Slot<T = unknown> implements Deferred<T> {
  state: 'pending' | 'ready' | 'released' | 'cancelled' = 'pending';
  result: T | undefined = undefined;

  constructor(
    private readonly stages: Stages,
    readonly open: OpenInput,
    readonly record: FlowRecord,
    readonly release: (result: never) => void,
    readonly owner?: SlotOwner,
    /** How many records of the same input, or of the same timer, reached the step before this one. */
    readonly ordinal = 0,
    /** How many records of the open input itself have reached the step, without those of timers that it fired. */
    readonly ownCount = 0,
  ) {}

  get isPending(): boolean {
    return this.state === 'pending';
  }

  get idempotencyKey(): string {
    const { source, offset, timerId } = this.record.input;
    return idempotencyKeyOf([
      ...this.owner!.identity,
      source.partition,
      timerId ?? `${source.topicId}@${offset}`,
      this.ordinal,
    ]);
  }

  resolve(result: T): void {
    if (this.state !== 'pending') return;
    this.state = 'ready';
    this.result = result;
    this.open.pendingSlots--;
    if (this.open === this.stages.open.at(0) || this.stages.depth > 1) this.stages.onReady();
  }

  reject(error: unknown, proceed?: () => void): void {
    if (this.state !== 'pending') return proceed?.();
    if (proceed) this.open.onPassed.push(proceed);
    this.stages.failInput(this.open, blamed({ node: this.owner!.node, error }, this.record.input));
    this.stages.onReady();
  }
}

/**
 * Asynchronous steps cut a pipeline into stages, with a queue between each two. Every record passes through every
 * queue, also on a branch with no such step, so the last stage sees records just as a synchronous run would.
 */
export class Stages {
  /** The stage that is running now, or -1. */
  stage = -1;
  /** The failure of the running input. Its records then go no further. */
  failure: Failure | undefined = undefined;
  readonly open = new Fifo<OpenInput>();
  /** Called at an open input's first failure, which may be long before it is dealt with. */
  onFailed: ((open: OpenInput, failure: Failure) => void) | undefined = undefined;
  private readonly queues: Fifo<Slot>[];
  private input!: Input;
  private entry: OpenInput | undefined = undefined;
  /** What calls gave on an earlier try of an input. */
  private readonly earlierSlots = new WeakMap<Input, Map<string, Slot>>();

  constructor(
    readonly depth: number,
    readonly onReady: () => void,
  ) {
    this.queues = Array.from({ length: depth }, () => new Fifo());
  }

  get runningInput(): Input {
    return this.input;
  }

  begin(input: Input, stage: number): void {
    this.input = input;
    this.entry = this.failure = undefined;
    this.stage = stage;
  }

  /** Tells whether the input is done already, with nothing open before it. Its failure is then in `failure`. */
  end(): boolean {
    this.stage = -1;
    if (this.open.size === 0) return true;
    const entry = this.currentEntry();
    if (this.failure) this.failInput(entry, this.failure);
    return false;
  }

  fail(node: GraphNode, error: unknown): void {
    this.failure ??= { node, error };
  }

  /** The running input's failure, if it has one, arose from a record that came from `source`. */
  blame(source: Input): void {
    this.failure &&= blamed(this.failure, source);
  }

  failInput(open: OpenInput, failure: Failure): void {
    const isFirst = !open.failure;
    open.failure ??= failure;
    cancelPending(open);
    if (isFirst) this.onFailed?.(open, failure);
  }

  defer<T>(owner: SlotOwner, record: FlowRecord, release: (result: T) => void): Slot<T> {
    const open = this.currentEntry();
    const before = open.slots.findLast((slot) => slot.owner === owner);
    // A replay may fire a timer with another record, which must change the idempotency key of neither.
    const isOwn = record.input === open.input;
    const ownBefore = before?.ownCount ?? 0;
    const ofTimer = before?.record.input === record.input ? before.ordinal + 1 : 0;
    const slot = new Slot<T>(
      this,
      open,
      record,
      release,
      owner,
      isOwn ? ownBefore : ofTimer,
      ownBefore + Number(isOwn),
    );
    open.slots.push(slot as Slot);
    open.pendingSlots++;
    this.queues[this.stage].push(slot as Slot);
    const earlier = this.earlierSlots.get(open.input)?.get(placeOf(slot as Slot));
    // State that was rolled back can have changed what the step is asked.
    if (earlier && isDeepStrictEqual(earlier.record.toJSON(), record.toJSON())) slot.resolve(earlier.result as T);
    return slot;
  }

  /** Carries a record into the next stage as it is. */
  carry(record: FlowRecord, release: (record: FlowRecord) => void): void {
    const slot = new Slot(this, this.currentEntry(), record, release);
    slot.state = 'ready';
    slot.result = record;
    this.queues[this.stage].push(slot);
  }

  /** Releases what is ready into every stage but the last. */
  advance(): void {
    for (let index = 0; index < this.depth - 1; index++) {
      while (this.queues[index].at(0)?.isPending === false) this.releaseFrom(index);
    }
  }

  /** Whether the oldest open input can now run its last stage to the end. */
  canComplete(): boolean {
    const first = this.open.at(0);
    if (!first || first.pendingSlots > 0) return false;
    for (let index = 0; index < this.depth - 1; index++) if (this.queues[index].at(0)?.open === first) return false;
    return true;
  }

  completeFirst(): OpenInput {
    const first = this.open.at(0)!;
    while (this.queues[this.depth - 1].at(0)?.open === first) this.releaseFrom(this.depth - 1);
    return this.open.shift()!;
  }

  /** Gives up all open inputs and returns them. */
  cancel(): OpenInput[] {
    for (const queue of this.queues) queue.drain();
    const cancelled = this.open.drain();
    cancelled.forEach(cancelPending);
    return cancelled;
  }

  /**
   * Keeps the results of finished calls for the input's next try. A step with state has to run again, and so does one
   * whose result a later step may have changed in place.
   */
  remember({ input, slots }: OpenInput, feedsSteps: ReadonlySet<GraphNode>): void {
    const reusable = slots.filter(({ state, owner, result }) => {
      if (owner?.node.type !== 'step' || owner.node.definition.stores.length > 0) return false;
      return state === 'ready' || (state === 'released' && (!feedsSteps.has(owner.node) || holdsNoObject(result)));
    });
    const known = this.earlierSlots.get(input) ?? new Map<string, Slot>();
    for (const slot of slots) if (slot.owner) known.delete(placeOf(slot));
    for (const slot of reusable) known.set(placeOf(slot), slot);
    if (known.size > 0) this.earlierSlots.set(input, known);
  }

  private releaseFrom(index: number): void {
    const slot = this.queues[index].shift()!;
    if (slot.open.failure) return;
    this.begin(slot.open.input, index + 1);
    this.entry = slot.open;
    slot.state = 'released';
    try {
      slot.release(slot.result as never);
    } catch (error) {
      if (!slot.owner) throw error;
      this.fail(slot.owner.node, error);
    }
    this.stage = -1;
    if (this.failure) this.failInput(slot.open, blamed(this.failure, slot.record.input));
  }

  private currentEntry(): OpenInput {
    if (!this.entry) this.open.push((this.entry = new OpenInput(this.input)));
    return this.entry;
  }
}

function blamed(failure: Failure, source: Input): Failure {
  return failure.timer || source.timerId === undefined ? failure : { ...failure, timer: source };
}

function cancelPending(open: OpenInput): void {
  for (const slot of open.slots) if (slot.isPending) slot.state = 'cancelled';
  open.pendingSlots = 0;
}

function holdsNoObject(result: unknown): boolean {
  return [result].flat().every((value) => typeof value !== 'object' || value === null);
}

function placeOf(slot: Slot): string {
  return `${slot.owner!.node.label}:${slot.ordinal}:${slot.record.input.timerId}`;
}
