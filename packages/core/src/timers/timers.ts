import { ConfigError } from '../errors';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import { store, type StoreDefinition } from '../state/store';

export interface TimersOptions {
  /** As a store's name. A step's stores and timers may share one. */
  readonly name: string;
  /**
   * `wall` timers go by the clock, but wait until the input is read up to their time. `event` timers go by the latest
   * record time that the step has seen. `manual` ones are event timers that the operator fires itself, through
   * `advanceTo` and `takeDue`, as it must if it sets them after an await.
   */
  readonly time: 'wall' | 'event' | 'manual';
}

export interface StoredTimer {
  /** The input that set it. */
  readonly origin: string;
  /** Store keys leave out a key's framing, which an output needs again. */
  readonly framedKey?: Buffer;
}

export interface TimersDefinition extends TimersOptions {
  readonly stores: readonly [queue: StoreDefinition<StoredTimer>, times: StoreDefinition<number>];
}

export type TimerId = string | number;

/** A timer as a record of its key, dated when it was due, so that it can reach state and become an output. */
export type DueTimer<K> = KeyedRecord<K, { readonly id: TimerId; readonly at: number }>;

/** Durable timers. Each belongs to a record's key, and has an id within that key. */
export interface Timers {
  /** The wall time, or the step's event time. */
  now(): number;
  /** Replaces a timer of the same key and id. Timers fire in order of time, then key, then id. */
  set(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void;
  cancel(owner: StreamRecord<unknown, unknown>, id: TimerId): void;
  dueAt(owner: StreamRecord<unknown, unknown>, id: TimerId): number | undefined;
  /** For `manual` timers: moves the step's event time on, but never back. */
  advanceTo(timestamp: number): void;
  /** For `manual` timers: removes and returns the first that is due, as an effect of that record. */
  takeDue<K>(cause: StreamRecord<K, unknown>): { timer: DueTimer<K>; identity: string } | undefined;
}

/** Declares timers for `defineOperator`. */
export function timers({ name, time }: TimersOptions): TimersDefinition {
  if (time !== 'wall' && time !== 'event' && time !== 'manual')
    throw new ConfigError(`The time of timers "${name}" must be 'wall', 'event' or 'manual'.`);
  const kind = time === 'wall' ? 'wall' : 'event';
  return { name, time, stores: [store({ name, section: `${kind}-queue` }), store({ name, section: `${kind}-times` })] };
}
