import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { CodecError } from '../errors';
import { RecordHeaders } from '../records/headers';
import { RecordKey } from '../records/record-key';
import { checkTimestamp, FlowRecord, flowOf, type Input, type StreamRecord } from '../records/stream-record';
import type { Store } from '../state/store';
import type { TaskState } from '../state/task-state';
import { idempotencyKeyOf } from '../task/idempotency-key';
import type { Clock } from '../time/clock';
import type { DueTimer, StoredTimer, TimerId, Timers, TimersDefinition } from './timers';

export interface QueuedTimer {
  readonly at: number;
  readonly key: RecordKey;
  readonly id: TimerId;
  readonly origin: string;
}

const EVENT_TIME = 'now';
const UNKNOWN = Symbol('unknown');

/** One step's timers in one task: a store ordered by time, and a store to find each by its key and id. */
export class TimerQueue implements Timers {
  onDue: (timer: DueTimer<unknown>) => void = () => {};
  private readonly queue: Store<StoredTimer>;
  private readonly times: Store<number>;
  /** No timer is due before this, which spares most records a look at the store. */
  private floor = 0;
  private eventTime: number | typeof UNKNOWN = UNKNOWN;

  constructor(
    readonly definition: TimersDefinition,
    state: TaskState,
    private readonly keyCodec: Codec<unknown>,
    private readonly clock: Clock,
  ) {
    this.queue = state.store(definition.stores[0]);
    this.times = state.store(definition.stores[1]);
  }

  now(): number {
    if (this.definition.time === 'wall') return this.clock.now();
    if (this.eventTime === UNKNOWN) this.eventTime = this.times.get(EVENT_TIME) ?? -1;
    return this.eventTime;
  }

  set(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void {
    if (typeof id !== 'string' && !Number.isFinite(id)) throw new CodecError("A timer's id must be text or a number.");
    const { input } = flowOf(owner);
    const key = flowOf(owner).recordKey!;
    const before = this.times.get([key, id]);
    if (before === checkTimestamp(at)) return;
    if (before !== undefined) this.queue.delete([before, key, id]);
    const origin = originOf(input);
    this.queue.set([at, key, id], this.keyCodec.framingBytes ? { origin, framedKey: bytesOf(key) } : { origin });
    this.times.set([key, id], at);
    this.floor = Math.min(this.floor, at);
  }

  cancel(owner: StreamRecord<unknown, unknown>, id: TimerId): void {
    const at = this.dueAt(owner, id);
    if (at !== undefined) this.remove({ at, key: flowOf(owner).recordKey!, id });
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
    const [first] = this.queue.range({ from: this.floor, limit: 1 });
    this.floor = first ? (first.key[0] as number) : Infinity;
    if (time < this.floor) return undefined;
    const [at, key, id] = first.key as [number, RecordKey, TimerId];
    const { origin, framedKey } = first.value;
    return { at, id, origin, key: framedKey ? RecordKey.ofBytes(this.keyCodec, framedKey) : key };
  }

  /**
   * Tells one firing from every other, and is the same on a replay. A wall timer's time is no part of it: a replay sets
   * it later. In event time, one record can cause several firings of one id.
   */
  identityOf({ key, id, origin, at }: QueuedTimer): string {
    const { name, time } = this.definition;
    return JSON.stringify([name, key.identity(), id, origin, time === 'wall' ? null : at]);
  }

  fire(timer: QueuedTimer, cause: Input): void {
    this.onDue(this.take(timer, cause));
  }

  takeDue<K>(cause: StreamRecord<K, unknown>): { timer: DueTimer<K>; identity: string } | undefined {
    const due = this.firstDue(this.now());
    return due && { timer: this.take(due, flowOf(cause).input), identity: this.identityOf(due) };
  }

  advanceTo(timestamp: number): void {
    if (timestamp <= this.now()) return;
    this.times.set(EVENT_TIME, timestamp);
    this.eventTime = timestamp;
  }

  /** The stores were rolled back, so what is remembered of them may be wrong. */
  forget(): void {
    this.floor = 0;
    this.eventTime = UNKNOWN;
  }

  private take<K>(timer: QueuedTimer, cause: Input): DueTimer<K> {
    this.remove(timer);
    const { at, id, key } = timer;
    return new FlowRecord(cause, key, { id, at }, at, RecordHeaders.none) as DueTimer<K>;
  }

  private remove({ at, key, id }: Omit<QueuedTimer, 'origin'>): void {
    this.queue.delete([at, key, id]);
    this.times.delete([key, id]);
  }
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
