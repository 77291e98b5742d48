import { ConfigError } from '../errors';
import { checkOptionNames } from '../options';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import { store, type StoreDefinition } from '../state/store';
import type { Duration } from '../time/duration';
import { EVENT_TIME_OPTIONS, type EventTimeOptions, type EventTimeRules, eventTimeRulesOf } from './event-time';

export interface TimersOptions extends EventTimeOptions {
  /** As a store's name. A step's stores and timers may share one. */
  readonly name: string;
  /**
   * `wall` timers go by the clock, but wait until the input is read up to their time. `event` timers go by the latest
   * record time that the step has seen. `manual` ones are event timers that the operator fires itself, through
   * `advanceTo` and `takeDue`, as it must if it sets them after an await.
   */
  readonly time: 'wall' | 'event' | 'manual';
  /** Keeps the step's event time this far behind its records. */
  readonly grace?: Duration;
  /**
   * For `event` timers: the operator can take a record while timers that are due have not fired. A great many due at
   * once are then spread over several transactions, and behind a repartition, time waits for the slowest source.
   */
  readonly mayLag?: boolean;
}

export interface StoredTimer {
  /** The input that set it. One that was added has none. */
  readonly origin?: string;
  /** Store keys leave out a key's framing, which an output needs again. */
  readonly framedKey?: Buffer;
  /** Only for a page of loose timers: their keys, each after its length. */
  readonly keys?: Buffer;
}

export interface TimersDefinition extends Pick<TimersOptions, 'name' | 'time' | 'mayLag'> {
  readonly rules: EventTimeRules;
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
  /**
   * Sets a timer at half the cost. It is told from others by its time as well as its key and id, so it replaces none,
   * and `cancel` and `dueAt` do not find it. Use an id either with `add` or with `set`.
   */
  add(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void;
  /** Cancels a timer that was added. */
  remove(owner: StreamRecord<unknown, unknown>, id: TimerId, at: number): void;
  /**
   * Adds a timer with the id 0 at a tenth of the cost, for clearing up where many keys are due at one time. It may fire
   * somewhat late, out of order, more than once, or although its record was undone. Needs `mayLag`.
   */
  addLoosely(owner: StreamRecord<unknown, unknown>, at: number): void;
  /** For `manual` timers: moves the step's event time on, but never back. */
  advanceTo(timestamp: number): void;
  /** For `manual` timers: removes and returns the first that is due, as an effect of that record. */
  takeDue<K>(cause: StreamRecord<K, unknown>): { timer: DueTimer<K>; identity: string } | undefined;
}

/** Declares timers for `defineOperator`. */
export function timers(options: TimersOptions): TimersDefinition {
  const ofEventTime = [...EVENT_TIME_OPTIONS, 'grace', 'mayLag'] as const;
  checkOptionNames('timers()', options, ['name', 'time', ...ofEventTime]);
  const { name, time, mayLag } = options;
  if (time !== 'wall' && time !== 'event' && time !== 'manual')
    throw new ConfigError(`The time of timers "${name}" must be 'wall', 'event' or 'manual'.`);
  const misplaced = time === 'wall' && ofEventTime.find((option) => options[option] !== undefined);
  if (misplaced) throw new ConfigError(`"${name}" has the option ${misplaced}, which needs time: 'event'.`);
  const kind = time === 'wall' ? 'wall' : 'event';
  return {
    name,
    time,
    mayLag,
    rules: eventTimeRulesOf(name, options),
    stores: [store({ name, section: `${kind}-queue` }), store({ name, section: `${kind}-times` })],
  };
}
