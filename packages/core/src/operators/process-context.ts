import { ConfigError, RxactlyError } from '../errors';
import type { KeyedRecord } from '../records/stream-record';
import type { KeyPart, Store, StoreRange } from '../state/store';
import { type Duration, toMillis } from '../time/duration';
import type { DueTimer, TimerId, Timers } from '../timers/timers';

/** One key's part of a store. Values are copied in and out, so changing one changes nothing until it is set. */
export interface KeyState<S> {
  get(): S | undefined;
  has(): boolean;
  set(value: S): void;
  /** Leaves the entries under sub-keys as they are. */
  delete(): void;
  /** An entry of its own under this key. */
  at(...subkey: KeyPart[]): KeyState<S>;
  /** This entry and those under it, in the order of their sub-keys. */
  range(range?: Omit<StoreRange, 'prefix'>): { readonly subkey: readonly KeyPart[]; readonly value: S }[];
}

/** One key's timers. Setting an id again replaces its timer. */
export interface KeyTimers {
  /** The wall time, or the step's event time. */
  now(): number;
  set(id: TimerId, at: number | Date): void;
  /** Counts from the wall time, or in event time from the record's timestamp. */
  after(id: TimerId, duration: Duration): void;
  cancel(id: TimerId): void;
  dueAt(id: TimerId): number | undefined;
}

/** What a handler of `process` works with. `state` and `timers` throw once the handler has ended or was given up. */
export interface ProcessContext<K, V, S> {
  readonly key: K;
  readonly record: KeyedRecord<K, V>;
  readonly state: KeyState<S>;
  readonly timers: KeyTimers;
  /** Aborts when the result is no longer wanted: on a rebalance, a stop, or before the record is tried again. */
  readonly signal: AbortSignal;
  /** For an `async` handler: the same on every replay of this record or timer, and different for every other. */
  readonly idempotencyKey: string;
}

/** What all handlers of one step in one task share. */
export interface Workplace<S> {
  readonly name: string;
  readonly store: Store<S>;
  /** Missing without an `onTimer`. */
  readonly timers: Timers | undefined;
  readonly isEventTime: boolean;
  readonly signal: AbortSignal;
}

/** The try that a handler belongs to. */
export interface Attempt {
  readonly isPending: boolean;
  readonly idempotencyKey: string;
}

/** One run of one handler. */
export class Turn<K, V, S> implements ProcessContext<K, V, S> {
  isOver = false;

  constructor(
    readonly record: KeyedRecord<K, V>,
    private readonly place: Workplace<S>,
    private readonly attempt: Attempt | undefined,
    /** The timer that it handles, in event time. */
    readonly eventTimer?: DueTimer<K>['value'],
  ) {}

  get key(): K {
    return this.record.key;
  }

  get state(): KeyState<S> {
    return new TurnState(this, [this.record]);
  }

  get timers(): KeyTimers {
    return new TurnTimers(this);
  }

  get signal(): AbortSignal {
    return this.place.signal;
  }

  get idempotencyKey(): string {
    if (this.attempt) return this.attempt.idempotencyKey;
    throw new ConfigError(`Step "${this.place.name}" has no idempotency key, as it makes no calls. Mark it async.`);
  }

  /** A late write would land in another record's transaction, or in none. */
  enter(): Workplace<S> {
    if (!this.isOver && this.attempt?.isPending !== false) return this.place;
    throw new RxactlyError(
      `A handler of step "${this.place.name}" used its state or timers after it had ended or was given up. ` +
        'Await all of its work, and keep neither for later.',
    );
  }
}

class TurnState<S> implements KeyState<S> {
  constructor(
    private readonly turn: Turn<unknown, unknown, S>,
    private readonly path: readonly KeyPart[],
  ) {}

  get(): S | undefined {
    return this.turn.enter().store.get(this.path);
  }

  has(): boolean {
    return this.turn.enter().store.has(this.path);
  }

  set(value: S): void {
    this.turn.enter().store.set(this.path, value);
  }

  delete(): void {
    this.turn.enter().store.delete(this.path);
  }

  at(...subkey: KeyPart[]): KeyState<S> {
    return new TurnState(this.turn, [...this.path, ...subkey]);
  }

  range(range?: Omit<StoreRange, 'prefix'>): ReturnType<KeyState<S>['range']> {
    const entries = this.turn.enter().store.range({ ...range, prefix: this.path });
    return entries.map(({ key, value }) => ({ subkey: key, value }));
  }
}

class TurnTimers<S> implements KeyTimers {
  constructor(private readonly turn: Turn<unknown, unknown, S>) {}

  now(): number {
    return this.timers.now();
  }

  set(id: TimerId, at: number | Date): void {
    const { record, eventTimer } = this.turn;
    const time = at instanceof Date ? at.getTime() : at;
    if (eventTimer?.id === id && time <= eventTimer.at) {
      throw new RangeError('An event timer must set itself to a later time, or it would fire for ever.');
    }
    this.timers.set(record, id, time);
  }

  after(id: TimerId, duration: Duration): void {
    const start = this.turn.enter().isEventTime ? this.turn.record.timestamp : this.now();
    const ms = typeof duration === 'number' ? Math.round(duration) : toMillis(duration, "A timer's duration");
    this.set(id, start + ms);
  }

  cancel(id: TimerId): void {
    this.timers.cancel(this.turn.record, id);
  }

  dueAt(id: TimerId): number | undefined {
    return this.timers.dueAt(this.turn.record, id);
  }

  private get timers(): Timers {
    const { timers, name } = this.turn.enter();
    if (timers) return timers;
    throw new ConfigError(`Step "${name}" uses timers, so it needs an onTimer.`);
  }
}
