import type { StreamRecord } from '../records/stream-record';
import { store, type Store, type StoreDefinition } from '../state/store';
import type { StepContext } from './define-operator';
import { type Held, heldStore, hold, type HoldOptions } from './held';

/** The places that a key's held records take. */
export interface Span {
  readonly first: number;
  readonly size: number;
}

type Owner = StreamRecord<unknown, unknown>;
type QueueStores<V> = readonly [spans: StoreDefinition<Span>, records: StoreDefinition<Held<V>>];

const EMPTY: Span = { first: 0, size: 0 };

export function queueStores<V>(options: HoldOptions<V>): QueueStores<V> {
  return [store({ name: options.name }), heldStore(options, 'held')];
}

/** A queue of records per key. Each is an entry of its own, so adding one costs the same however many there are. */
export class HeldQueues<V> {
  private readonly spans: Store<Span>;
  private readonly records: Store<Held<V>>;

  constructor(context: StepContext, [spans, records]: QueueStores<V>) {
    this.spans = context.store(spans);
    this.records = context.store(records);
  }

  spanOf(owner: Owner): Span {
    return this.spans.get(owner) ?? EMPTY;
  }

  push(record: StreamRecord<unknown, V>): Span {
    const { first, size } = this.spanOf(record);
    const span = { first, size: size + 1 };
    this.records.set([record, first + size], hold(record));
    this.spans.set(record, span);
    return span;
  }

  /** Reads the oldest `count` records, and removes the oldest `dropped`. */
  take(owner: Owner, count: number, dropped = count): Held<V>[] {
    const { first, size } = this.spanOf(owner);
    const oldest = Array.from({ length: count }, (_, index) => this.records.get([owner, first + index])!);
    for (let index = 0; index < dropped; index++) this.records.delete([owner, first + index]);
    if (dropped === size) this.spans.delete(owner);
    else this.spans.set(owner, { first: first + dropped, size: size - dropped });
    return oldest;
  }
}
