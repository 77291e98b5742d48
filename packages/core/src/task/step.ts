import { Observable, Subject, type Subscriber, type Subscription } from 'rxjs';
import type { Codec } from '../codecs/codec';
import { CodecError, ConfigError } from '../errors';
import type { Deferred, StepContext } from '../operators/define-operator';
import { type Handle, handleOf, type Output } from '../operators/on-each';
import { type FlowRecord, flowOf, type StreamRecord } from '../records/stream-record';
import type { Store, StoreDefinition } from '../state/store';
import type { TaskState } from '../state/task-state';
import type { Clock } from '../time/clock';
import { TimerQueue } from '../timers/timer-queue';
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
  readonly identity: readonly string[];
  readonly stage: number;
  /** What follows the step, or one of its sides. */
  readonly outlet: (side?: string) => Receive;
  /** The step broke the rules of an operator where no input can be blamed. */
  readonly onMisuse: (error: ConfigError) => void;
}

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
    this.timerQueues = timers.map((one) => new TimerQueue(one, setting.state!, setting.keyCodec, setting.clock));
    this.eventTimers = this.timerQueues.find((queue) => queue.definition.time === 'event');
    this.others = others.map(() => new Subject());
  }

  connect(): void {
    this.disconnect();
    this.isBroken = false;
    const inputs: Subscriber<AnyRecord>[] = [];
    const source = new Observable<AnyRecord>((subscriber) => void inputs.push(subscriber));
    const operator = this.node.definition.create(this);
    this.output = { next: this.setting.outlet() as (record: AnyRecord) => void };
    this.handle = handleOf(operator);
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
    if (!this.node.definition.keyed) return deliver;
    return (record) => {
      if (record.recordKey === null) {
        const error = new CodecError('The record has no key, and this step works by key. Give it one with keyBy.');
        return this.setting.stages.fail(this.node, error);
      }
      if (eventTimers) this.fireEventTimers(eventTimers, record);
      deliver(record);
      if (eventTimers) this.fireEventTimers(eventTimers, record); // those that it set in the past
    };
  }

  store<V>(definition: StoreDefinition<V>): Store<V> {
    if (!this.node.definition.stores.includes(definition))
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

  defer<T>(record: AnyRecord, release: (result: T) => void): Deferred<T> {
    const { stages, stage } = this.setting;
    if (!this.node.definition.async) throw this.misuse('deferred a record without declaring async');
    if (stages.stage !== stage) throw this.misuse('deferred a record while it was not handling one');
    return stages.defer(this, flowOf(record), release);
  }

  side(name: string, record: AnyRecord): void {
    let receive = this.sides.get(name);
    if (!receive) this.sides.set(name, (receive = this.setting.outlet(name)));
    receive(flowOf(record));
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

  private fireEventTimers(queue: TimerQueue, record: FlowRecord): void {
    const { stages } = this.setting;
    try {
      queue.advanceTo(record.timestamp);
      for (let timer; !stages.failure && (timer = queue.firstDue(queue.now()));) queue.fire(timer, record.input);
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
