import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { RecordHeaders } from '../records/headers';
import { RecordKey } from '../records/record-key';
import { checkTimestamp, FlowRecord, flowOf, type Input, type StreamRecord } from '../records/stream-record';
import type { Store } from '../state/store';
import type { TaskState } from '../state/task-state';
import type { Clock } from '../time/clock';
import type { DueTimer, TimerId, Timers, TimersDefinition } from './timers';

export interface QueuedTimer {
  readonly at: number;
  readonly key: RecordKey;
  readonly id: TimerId;
}

const EVENT_TIME = 'now';
const UNKNOWN = Symbol('unknown');

/** One step's timers in one task: a store ordered by time, and a store to find each by its key and id. */
export class TimerQueue implements Timers {
  onDue: (timer: DueTimer<unknown>) => void = () => {};
  private readonly queue: Store<Buffer | true>;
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
    const key = flowOf(owner).recordKey!;
    const before = this.times.get([key, id]);
    if (before === checkTimestamp(at)) return;
    if (before !== undefined) this.queue.delete([before, key, id]);
    // Store keys leave out a key's framing, which an output needs again.
    this.queue.set([at, key, id], this.keyCodec.framingBytes ? bytesOf(key) : true);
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
    return { at, id, key: first.value === true ? key : RecordKey.ofBytes(this.keyCodec, first.value) };
  }

  fire(timer: QueuedTimer, cause: Input): void {
    this.remove(timer);
    const { at, id, key } = timer;
    this.onDue(new FlowRecord(cause, key, { id, at }, at, RecordHeaders.none) as DueTimer<unknown>);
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

  private remove({ at, key, id }: QueuedTimer): void {
    this.queue.delete([at, key, id]);
    this.times.delete([key, id]);
  }
}

function bytesOf(key: RecordKey): Buffer {
  const out = new ByteWriter(64);
  key.write(out);
  return out.toBuffer();
}
