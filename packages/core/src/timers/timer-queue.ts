import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { CodecError, ConfigError } from '../errors';
import { RecordHeaders } from '../records/headers';
import { RecordKey } from '../records/record-key';
import {
  checkTimestamp,
  FlowRecord,
  flowOf,
  type Input,
  type SourcePartition,
  type StreamRecord,
} from '../records/stream-record';
import type { Store } from '../state/store';
import type { TaskState } from '../state/task-state';
import { idempotencyKeyOf } from '../task/idempotency-key';
import { EventTime, type EventTimeSetting } from './event-time';
import { keysOfPage, LooseTimers } from './loose-timers';
import { TimeMarks } from './time-marks';
import { TimerInput } from './timer-input';
import type { DueTimer, StoredTimer, TimerId, Timers, TimersDefinition } from './timers';

export interface QueuedTimer {
  readonly at: number;
  readonly key: RecordKey;
  readonly id: TimerId;
  readonly origin: string | undefined;
  readonly isLoose: boolean;
}

/** How many timers that may lag one input fires. */
export const MOST_AT_ONCE = 512;

/** One step's timers in one task: a store ordered by time, and a store to find each by its key and id. */
export class TimerQueue implements Timers {
  onDue: (timer: DueTimer<unknown>) => void = () => {};
  readonly time: EventTime;
  private readonly queue: Store<StoredTimer>;
  private readonly times: Store<number>;
  /** No timer is due before this, which spares most records a look at the store. */
  private floor = 0;
  private readonly loose: LooseTimers;
  /** The page of loose timers that is being fired. It stays in the queue until all have. */
  private page: { readonly at: number; readonly number: number; readonly keys: RecordKey[] } | undefined = undefined;

  constructor(
    readonly definition: TimersDefinition,
    state: TaskState,
    private readonly keyCodec: Codec<unknown>,
    private readonly setting: EventTimeSetting,
  ) {
    this.queue = state.store(definition.stores[0]);
    this.times = state.store(definition.stores[1]);
    this.time = new EventTime(definition.rules, new TimeMarks(this.times, state), setting);
    this.loose = new LooseTimers(this.queue, state, (at) => (this.floor = Math.min(this.floor, at)));
  }

  now(): number {
    return this.definition.time === 'wall' ? this.setting.clock.now() : this.time.now;
  }

  set(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void {
    const before = this.times.get([owner, checkId(id)]);
    if (before === checkTimestamp(at)) return;
    if (before !== undefined) this.remove(owner, id, before);
    this.enqueue(owner, id, at, { origin: originOf(flowOf(owner).input) });
    this.times.set([owner, id], at);
  }

  cancel(owner: StreamRecord<unknown, unknown>, id: TimerId): void {
    const at = this.dueAt(owner, id);
    if (at === undefined) return;
    this.remove(owner, id, at);
    this.times.delete([owner, id]);
  }

  add(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void {
    this.enqueue(owner, checkId(id), checkTimestamp(at), {});
  }

  addLoosely(owner: StreamRecord<unknown, unknown>, at: number): void {
    if (!this.definition.mayLag) throw new ConfigError(`Timers "${this.definition.name}" need mayLag for addLoosely.`);
    this.loose.add(flowOf(owner).recordKey!, checkTimestamp(at));
  }

  remove(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void {
    this.queue.delete([at, owner, id]);
  }

  dueAt(owner: StreamRecord<unknown, unknown>, id: TimerId): number | undefined {
    return this.times.get([owner, id]);
  }

  /** A time before which nothing is due. After `firstDue` has found nothing, it is later than the time asked for. */
  get earliest(): number {
    return this.floor;
  }

  firstDue(time: number): QueuedTimer | undefined {
    if (time < this.floor) return undefined;
    const { page } = this;
    if (page) return { at: page.at, id: 0, origin: undefined, key: page.keys.at(-1)!, isLoose: true };
    const [first] = this.queue.range({ from: this.floor, limit: 1 });
    this.floor = first ? (first.key[0] as number) : Infinity;
    if (time < this.floor) return undefined;
    const { origin, framedKey, keys } = first.value;
    if (keys) {
      this.page = { at: this.floor, number: first.key[1] as number, keys: keysOfPage(keys, this.keyCodec) };
      return this.firstDue(time);
    }
    const [at, key, id] = first.key as [number, RecordKey, TimerId];
    return { at, id, origin, key: framedKey ? RecordKey.ofBytes(this.keyCodec, framedKey) : key, isLoose: false };
  }

  inputOf(timer: QueuedTimer, source: SourcePartition): Input {
    return new TimerInput(source, timer.at, () => this.identityOf(timer));
  }

  /** Removes the timer, and gives it as a record that comes from that input. */
  take<K>({ at, key, id, origin, isLoose }: QueuedTimer, input: Input): DueTimer<K> {
    if (isLoose) this.takeFromPage();
    else this.queue.delete([at, key, id]);
    if (origin !== undefined) this.times.delete([key, id]);
    return new FlowRecord(input, key, { id, at }, at, RecordHeaders.none) as DueTimer<K>;
  }

  takeDue<K>(cause: StreamRecord<K, unknown>): { timer: DueTimer<K>; identity: string } | undefined {
    const due = this.firstDue(this.now());
    if (!due) return undefined;
    const input = this.inputOf(due, flowOf(cause).input.source);
    return { timer: this.take(due, input), identity: input.timerId! };
  }

  advanceTo(timestamp: number): void {
    this.time.observe(timestamp);
  }

  /** The stores were rolled back, so what is remembered of them may be wrong. */
  forget(): void {
    this.floor = 0;
    this.page = undefined;
  }

  private takeFromPage(): void {
    const { at, number, keys } = this.page!;
    keys.pop();
    if (keys.length > 0) return;
    this.queue.delete([at, number]);
    this.page = undefined;
  }

  private enqueue(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number, timer: StoredTimer): void {
    const key = flowOf(owner).recordKey!;
    this.queue.set([at, key, id], this.keyCodec.framingBytes ? { ...timer, framedKey: bytesOf(key) } : timer);
    this.floor = Math.min(this.floor, at);
  }

  /**
   * Tells one firing from every other, and is the same on a replay. A wall timer's time is no part of it: a replay sets
   * it later. In event time, one record can cause several firings of one id.
   */
  private identityOf({ key, id, origin, at }: QueuedTimer): string {
    const { name, time } = this.definition;
    return JSON.stringify([name, key.identity(), id, origin, time === 'wall' && origin !== undefined ? null : at]);
  }
}

function checkId(id: TimerId): TimerId {
  if (typeof id === 'string' || Number.isFinite(id)) return id;
  throw new CodecError("A timer's id must be text or a number.");
}

function originOf({ source, offset, timerId }: Input): string {
  // Hashed, or it would grow with each timer that sets the next.
  return timerId === undefined ? `${source.topicId}@${offset}` : idempotencyKeyOf([timerId]);
}

function bytesOf(key: RecordKey): Buffer {
  const out = new ByteWriter(64);
  key.write(out);
  return out.toBuffer();
}
