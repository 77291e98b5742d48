import { ConfigError } from '../errors';
import type { KeyedRecord } from '../records/stream-record';
import { store } from '../state/store';
import type { Duration } from '../time/duration';
import { EVENT_TIME_OPTIONS, type EventTimeOptions, eventTimeOptionsOf } from '../timers/event-time';
import { timers } from '../timers/timers';
import { isOperator, type Operator } from '../topology/operator';
import { type WindowPlan, windowStep } from '../windows/window-step';
import { windowStore } from '../windows/stored-window';
import type { Bounds, FixedWindows, SessionWindows, SlidingWindows, Windows } from '../windows/windows';
import { defineOperator } from './define-operator';
import { emitting } from './emitting';
import { copiesOf } from './seed';
import { type StateOptions, stateOptionsOf } from './state-options';
import { synchronous } from './synchronous';

/** A window's result. The record that carries it has the window's key, and the latest of its records' timestamps. */
export interface Windowed<S> extends Bounds {
  readonly value: S;
}

export interface SessionUpdate<S> extends Windowed<S> {
  /** The sessions that were emitted before and are now part of this one, which may have the same bounds. */
  readonly replaces: readonly Bounds[];
}

export interface WindowOptions<K, V, S> extends StateOptions<NoInfer<S>>, EventTimeOptions {
  /** How long a window stays open for records that arrive out of order. */
  readonly grace: Duration;
  /** What each window starts from. */
  readonly seed: S;
  /** Adds a value to a window. It may change the accumulator that it gets, as long as it returns it. */
  readonly reduce: (accumulator: S, value: V, record: KeyedRecord<K, V>) => S;
  /** A result after each record, by default, or only one when the window closes. */
  readonly emit?: 'updates' | 'final';
  /** The pipe for records that came too late for a window, such as `to(latePayments)`. They are counted either way. */
  readonly late?: NoInfer<Operator<K, V, unknown, unknown>>;
}

export interface SessionOptions<K, V, S> extends WindowOptions<K, V, S> {
  /** Joins two sessions, when a record falls between them. */
  readonly merge: (earlier: S, later: S) => S;
}

/**
 * Folds each key's values into windows of event time.
 *
 * @example
 * windowed(tumbling('1m'), {
 *   name: 'per-minute',
 *   grace: '10s',
 *   seed: 0,
 *   reduce: (total, payment) => total + payment.cents,
 *   emit: 'final',
 * })
 */
export function windowed<K, V, S>(
  windows: SessionWindows,
  options: SessionOptions<K, V, S> & { readonly emit?: 'updates' },
): Operator<K, V, K, SessionUpdate<S>>;
export function windowed<K, V, S>(
  windows: SessionWindows,
  options: SessionOptions<K, V, S>,
): Operator<K, V, K, Windowed<S>>;
export function windowed<K, V, S>(
  windows: FixedWindows | SlidingWindows,
  options: WindowOptions<K, V, S>,
): Operator<K, V, K, Windowed<S>>;
export function windowed<K, V, S>(
  windows: Windows,
  options: WindowOptions<K, V, S> & Partial<SessionOptions<K, V, S>>,
): Operator<K, V, K, Windowed<S>> {
  const plan = planOf(windows, options as SessionOptions<unknown, unknown, S>);
  return defineOperator<unknown, unknown>({
    kind: 'windowed',
    name: options.name,
    keyed: true,
    stores: [plan.store, plan.shapeStore],
    timers: [plan.closings],
    sides: { late: options.late },
    create: (context) => emitting((emit) => windowStep(plan, context, emit)),
  }) as Operator<K, V, K, Windowed<S>>;
}

function planOf<S>(windows: Windows, options: SessionOptions<unknown, unknown, S>): WindowPlan<S> {
  if (typeof windows?.shape !== 'string') {
    throw new ConfigError('windowed() first needs windows: tumbling(), hopping(), sliding(), session() or calendar().');
  }
  const isSession = windows.kind === 'session';
  const own = ['grace', 'seed', 'reduce', ...(isSession ? ['merge'] : []), 'emit', 'late', ...EVENT_TIME_OPTIONS];
  const state = stateOptionsOf('windowed', options, ...own);
  const { name } = store(state);
  const { grace, seed, reduce, merge, emit = 'updates', late } = options;
  const refuse = (problem: string): never => {
    throw new ConfigError(`Window "${name}" ${problem}.`);
  };
  if (grace === undefined)
    refuse("needs a grace: how long to wait for records that arrive out of order, such as '1m' or 0");
  if (!('seed' in options)) refuse('needs a seed: what each window starts from');
  if (typeof reduce !== 'function') refuse('needs a reduce function, which adds a value to a window');
  if (isSession && typeof merge !== 'function') refuse('needs a merge function, which joins two sessions');
  if (emit !== 'updates' && emit !== 'final') refuse("must emit 'updates' or 'final'");
  if (late !== undefined && !isOperator(late)) refuse('takes a pipe for late records: late: to(topic)');
  const check = synchronous('windowed', reduce);
  if (isSession) synchronous('windowed', merge);
  const accumulator = (result: S, of: string): S => {
    if (check(result) === undefined) throw new TypeError(`${of} returned undefined. It must return the accumulator.`);
    return result;
  };
  return {
    windows,
    store: windowStore(state),
    shapeStore: store({ name, section: 'shape' }),
    closings: timers({ name, time: 'event', mayLag: true, grace, ...eventTimeOptionsOf(options) }),
    isFinal: emit === 'final',
    hasLatePipe: late !== undefined,
    seed: copiesOf(seed, `window "${name}"`, state.codec),
    reduce: (before, record) => accumulator(reduce(before, record.value, record), 'The reducer'),
    merge: (earlier, later) => accumulator(merge(earlier, later), 'merge'),
  };
}
