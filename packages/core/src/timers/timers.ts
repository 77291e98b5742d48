import { ConfigError } from '../errors';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import { store, type StoreDefinition } from '../state/store';

export interface TimersOptions {
  /** As a store's name. A step's stores and timers may share one. */
  readonly name: string;
  /**
   * `wall` timers go by the clock, but wait until the input is read up to their time. `event` timers go by the latest
   * record time that the step has seen.
   */
  readonly time: 'wall' | 'event';
}

export interface TimersDefinition extends TimersOptions {
  readonly stores: readonly [queue: StoreDefinition<Buffer | true>, times: StoreDefinition<number>];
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
}

/** Declares timers for `defineOperator`. */
export function timers({ name, time }: TimersOptions): TimersDefinition {
  if (time !== 'wall' && time !== 'event')
    throw new ConfigError(`The time of timers "${name}" must be 'wall' or 'event'.`);
  return { name, time, stores: [store({ name, section: `${time}-queue` }), store({ name, section: `${time}-times` })] };
}
