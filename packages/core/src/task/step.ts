import { Observable, Subject, type Subscriber, type Subscription } from 'rxjs';
import type { Codec } from '../codecs/codec';
import { CodecError, ConfigError } from '../errors';
import type { Logger } from '../logger';
import type { Deferred, StepContext } from '../operators/define-operator';
import { type Handle, handleOf, type Output } from '../operators/on-each';
import { type FlowRecord, flowOf, type Input, type StreamRecord } from '../records/stream-record';
import type { Store, StoreDefinition } from '../state/store';
import type { TaskState } from '../state/task-state';
import type { Clock } from '../time/clock';
import { MOST_AT_ONCE, type QueuedTimer, TimerQueue } from '../timers/timer-queue';
import type { DueTimer, Timers, TimersDefinition } from '../timers/timers';
import type { StepNode } from '../topology/graph';
import type { SlotOwner, Stages } from './stages';
import type { Counter, Tallies } from './tallies';

export type Receive = (record: FlowRecord) => void;
type AnyRecord = StreamRecord<unknown, unknown>;

export interface StepSetting {
  readonly stages: Stages;
  readonly state: TaskState | undefined;
  readonly keyCodec: Codec<unknown>;
  readonly clock: Clock;
  readonly tallies: Tallies;
  readonly logger: Logger;
  /** Whether the task reads a repartition topic. */
  readonly isRepartitioned: boolean;
  readonly identity: readonly string[];
  readonly stage: number;
  /** What follows the step, or one of its sides. */
  readonly outlet: (side?: string) => Receive;
  /** The step broke the rules of an operator where no input can be blamed. */
  readonly onMisuse: (error: ConfigError) => void;
}

const WARNING_PAUSE_MS = 60_000;
/** When each step last gave each warning. All of a step's tasks share its node. */
const warnedAt = new WeakMap<StepNode, Map<string, number>>();

/** One operator, subscribed within one task. Its errors end here, so no other step is torn down by them. */
export class Step implements StepContext, SlotOwner {
  readonly identity: readonly string[];
  readonly timerQueues: TimerQueue[];
  readonly others: Subject<AnyRecord>[];
  /** Its subscription ended with an error, so it has to be connected again. */
  isBroken = false;
  private readonly eventTimers: TimerQueue | undefined;
  private readonly sides = new Map<string, Receive>();
  private inputs: Subscriber<AnyRecord>[] = [];
  private handle: Handle<AnyRecord, AnyRecord> | undefined = undefined;
  private output!: Output<AnyRecord>;
  private subscription: Subscription | undefined;

  constructor(
    readonly node: StepNode,
    readonly setting: StepSetting,
  ) {
    const { timers = [], others = [] } = node.definition;
    this.identity = setting.identity;
    const { state, keyCodec, clock, isRepartitioned } = setting;
    const warn = (message: string): void => this.warn(message);
    this.timerQueues = timers.map(
      (one) =>
        new TimerQueue(one, state!, keyCodec, { clock, warn, waitsForUpstream: isRepartitioned && !!one.mayLag }),
    );
    this.eventTimers = this.timerQueues.find((queue) => queue.definition.time === 'event');
    this.others = others.map(() => new Subject());
  }

  connect(): void {
    this.disconnect();
    this.isBroken = false;
    const inputs: Subscriber<AnyRecord>[] = [];
    const source = new Observable<AnyRecord>((subscriber) => void inputs.push(subscriber));
    const operator = this.node.definition.create(this);
    this.output = { next: this.outlet() as (record: AnyRecord) => void };
    this.handle = handleOf(operator, this.output);
    if (this.handle) return;
    this.subscription = operator(source).subscribe({
      next: (record) => this.output.next(record),
      error: (error) => this.fail(error),
      complete: () => this.fail(this.misuse('completed. An operator must go on for as long as its input does')),
    });
    this.inputs = inputs;
  }

  disconnect(): void {
    this.subscription?.unsubscribe();
  }

  /** What to call with a record for the step's main input, or for one of its others. */
  receiver(inputIndex: number): Receive {
    const other = this.others[inputIndex - 1];
    const deliver: Receive = other ? (record) => other.next(record) : (record) => this.deliver(record);
    const { eventTimers } = this;
    const { keyed, takesKeyless } = this.node.definition;
    if (!keyed) return deliver;
    return (record) => {
      if (record.recordKey === null && !takesKeyless) {
        const error = new CodecError('The record has no key, and this step works by key. Give it one with keyBy.');
        return this.setting.stages.fail(this.node, error);
      }
      if (eventTimers) this.deliverAmongTimers(eventTimers, record, deliver);
      else deliver(record);
    };
  }

  /** Fires up to `most` of the event timers that are due, as effects of the running input. */
  fireDue(queue: TimerQueue, { source }: Input, most: number): void {
    const { stages } = this.setting;
    for (let timer; most-- > 0 && !stages.failure && (timer = queue.firstDue(queue.now()));) {
      this.fire(queue, timer, queue.inputOf(timer, source));
    }
  }

  fire(queue: TimerQueue, timer: QueuedTimer, input: Input): void {
    const { stages } = this.setting;
    try {
      queue.onDue(queue.take(timer, input));
    } catch (error) {
      stages.fail(this.node, error);
    }
    stages.blame(input);
  }

  store<V>(definition: StoreDefinition<V>): Store<V> {
    const { stores, reads } = this.node.definition;
    if (!stores.includes(definition) && !reads?.includes(definition))
      throw this.misuse(`did not declare store "${definition.name}"`);
    return this.setting.state!.store(definition);
  }

  timers<K>(definition: TimersDefinition, onDue: (timer: DueTimer<K>) => void): Timers {
    const queue = this.timerQueues.find((one) => one.definition === definition);
    if (!queue || !this.node.definition.keyed)
      throw this.misuse(`must be keyed and declare timers "${definition.name}"`);
    queue.onDue = onDue as TimerQueue['onDue'];
    return queue;
  }

  counter(name: string): Counter {
    return this.setting.tallies.counter(this.node.label, name);
  }

  now(): number {
    return this.setting.clock.now();
  }

  warn(message: string): void {
    const times = warnedAt.get(this.node) ?? new Map<string, number>();
    if (this.now() - (times.get(message) ?? -Infinity) < WARNING_PAUSE_MS) return;
    warnedAt.set(this.node, times.set(message, this.now()));
    this.setting.logger.warn(`Step "${this.node.label}" of "${this.identity[0]}": ${message}`);
  }

  defer<T>(record: AnyRecord, release: (result: T) => void): Deferred<T> {
    const { stages, stage } = this.setting;
    if (!this.node.definition.async) throw this.misuse('deferred a record without declaring async');
    if (stages.stage !== stage) throw this.misuse('deferred a record while it was not handling one');
    return stages.defer(this, flowOf(record), release);
  }

  side(name: string, record: AnyRecord): void {
    let receive = this.sides.get(name);
    if (!receive) this.sides.set(name, (receive = this.outlet(name)));
    receive(flowOf(record));
  }

  /** An operator that fires its own timers emits their outputs among those of a record, which is not to blame for them. */
  private outlet(side?: string): Receive {
    const { stages } = this.setting;
    const next = this.setting.outlet(side);
    if (!this.timerQueues.some(({ definition }) => definition.time === 'manual')) return next;
    return (record) => {
      if (stages.failure) return;
      next(record);
      stages.blame(record.input);
    };
  }

  private deliver(record: FlowRecord): void {
    if (this.handle === undefined) return this.deliverToSubscribers(record);
    try {
      this.handle(record, this.output);
    } catch (error) {
      this.setting.stages.fail(this.node, error);
    }
  }

  private deliverToSubscribers(record: FlowRecord): void {
    const { inputs } = this;
    let isHeard = false;
    // An operator that subscribes again on an error, as retry() does, must not get the same record once more.
    for (let index = 0, count = inputs.length; index < count; index++) {
      if (inputs[index].closed) continue;
      isHeard = true;
      inputs[index].next(record);
    }
    // take() and catchError() let go of their source, after which records would vanish and still be committed.
    if (!isHeard) this.fail(this.misuse('stopped listening to its input'));
  }

  private deliverAmongTimers(queue: TimerQueue, record: FlowRecord, deliver: Receive): void {
    const { stages } = this.setting;
    const most = queue.definition.mayLag ? MOST_AT_ONCE : Infinity;
    try {
      queue.advanceTo(record.timestamp);
      this.fireDue(queue, record.input, most);
      if (!stages.failure) deliver(record);
      this.fireDue(queue, record.input, most); // those that it set in the past
    } catch (error) {
      stages.fail(this.node, error);
    }
  }

  private fail(error: unknown): void {
    this.isBroken = true;
    if (this.setting.stages.stage >= 0) this.setting.stages.fail(this.node, error);
    else
      this.setting.onMisuse(
        new ConfigError(`Step "${this.node.label}" failed while it had no record.`, { cause: error }),
      );
  }

  private misuse(what: string): ConfigError {
    return new ConfigError(`The operator of step "${this.node.label}" ${what}.`);
  }
}
