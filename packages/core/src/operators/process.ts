import { setMaxListeners } from 'node:events';
import { finalize, pipe } from 'rxjs';
import { ConfigError } from '../errors';
import { checkCount, checkFunction, checkOptionNames } from '../options';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import type { StoreDefinition } from '../state/store';
import { EVENT_TIME_OPTIONS, type EventTimeOptions, eventTimeOptionsOf } from '../timers/event-time';
import { timers } from '../timers/timers';
import type { Operator } from '../topology/operator';
import { defineOperator, type StepContext } from './define-operator';
import { emitting } from './emitting';
import { KeyLanes } from './key-lanes';
import type { Attempt } from './process-context';
import { type Emit, type Handler, type Job, Jobs, runInTurn, runNow, type TimerHandler } from './process-handlers';

export interface ProcessOptions<K, V, S, R, T> extends EventTimeOptions {
  /** Names the step, and types its state: `store<Order>({ name: 'orders' })`. */
  readonly store: StoreDefinition<S>;
  /** Returns the values to emit, if any. It is awaited if it is an `async` function. */
  readonly onRecord: Handler<K, V, S, R>;
  readonly onTimer?: TimerHandler<K, S, T>;
  /** What the timers go by. `'wall'` by default. */
  readonly time?: 'wall' | 'event';
  /** How many keys of one partition may be in an `async` handler at once. 32 by default, and 1 with event timers. */
  readonly concurrency?: number;
}

type Keyed = KeyedRecord<unknown, unknown>;
type Run<S> = (record: Keyed, jobsOf: (record: Keyed, attempt?: Attempt) => Iterable<Job<S>>) => void;

const WINDOW_PER_LANE = 64;

/**
 * Runs your own logic for each record, with durable state and timers for its key. A key's records and timers take
 * turns, and all that a handler does to them commits with its outputs.
 *
 * @example
 * process({
 *   store: store<Order>({ name: 'open-orders' }),
 *   onRecord(order, { state, timers }) {
 *     state.set(order);
 *     timers.after('reminder', '1d');
 *   },
 *   onTimer: (_timer, { state }) => [state.get()],
 * })
 */
export function process<K, V, S, R = never, T = never>(
  options: ProcessOptions<K, V, S, R, T>,
): Operator<K, V, K, R | T> {
  const { isEventTime, concurrency } = settingsOf(options);
  const { store, onRecord, onTimer } = options;
  const { name } = store;
  const definition = onTimer && timers({ name, time: isEventTime ? 'manual' : 'wall', ...eventTimeOptionsOf(options) });

  return defineOperator<unknown, unknown>({
    kind: 'process',
    name,
    keyed: true,
    stores: [store],
    timers: definition && [definition],
    async: concurrency === undefined ? undefined : { window: concurrency * WINDOW_PER_LANE },
    create(context) {
      const ended = new AbortController();
      const { signal } = ended;
      setMaxListeners(0, signal);
      const handle = (emit: Emit): ((record: Keyed) => void) => {
        const run: Run<S> =
          concurrency === undefined
            ? (record, jobsOf) => runNow(jobsOf(record), emit)
            : inTurns(context, isEventTime ? oneLane() : new KeyLanes(concurrency), emit);
        const own = definition && context.timers(definition, (timer) => run(timer, ofTimer));
        const place = { name, store: context.store(store), timers: own, isEventTime, signal };
        const jobs = new Jobs(place, onRecord as never, onTimer as never, context.identity);
        const ofRecord = jobs.ofRecord.bind(jobs);
        const ofTimer = jobs.ofTimer.bind(jobs);
        return (record) => run(record, ofRecord);
      };
      return pipe(
        emitting(handle),
        finalize(() => ended.abort()),
      );
    },
  }) as Operator<K, V, K, R | T>;
}

/** There is no `concurrency` where nothing is awaited. */
function settingsOf<K, V, S, R, T>(
  options: ProcessOptions<K, V, S, R, T>,
): { isEventTime: boolean; concurrency?: number } {
  checkOptionNames('process()', options, [
    'store',
    'onRecord',
    'onTimer',
    'time',
    'concurrency',
    ...EVENT_TIME_OPTIONS,
  ]);
  const { store, onRecord, onTimer, time = 'wall', concurrency } = options;
  if (store?.section !== '')
    throw new ConfigError("process() needs a store with no section: store({ name: 'orders' }).");
  const owner = `process "${store.name}"`;
  checkFunction(`The onRecord of ${owner}`, onRecord);
  if (onTimer !== undefined) checkFunction(`The onTimer of ${owner}`, onTimer);
  if (time !== 'wall' && time !== 'event') throw new ConfigError(`The time of ${owner} must be 'wall' or 'event'.`);
  const isEventTime = time === 'event' && onTimer !== undefined;
  if (concurrency === undefined && ![onRecord, onTimer].some(isAsyncFunction)) return { isEventTime };
  if (!isEventTime) return { isEventTime, concurrency: checkCount(`The concurrency of ${owner}`, concurrency ?? 32) };
  if ((concurrency ?? 1) === 1) return { isEventTime, concurrency: 1 };
  throw new ConfigError(`The concurrency of ${owner} must be 1: in event time, any record can fire any key's timer.`);
}

function isAsyncFunction(handler: unknown): boolean {
  return Object.prototype.toString.call(handler) === '[object AsyncFunction]';
}

function inTurns<S>(context: StepContext, lanes: Pick<KeyLanes, 'add'>, emit: Emit): Run<S> {
  let arrivals = 0;
  // What follows a failure would see its half-made writes. It runs when the task has undone them and starts afresh.
  let firstFailure = Infinity;
  return (record, jobsOf) => {
    const place = arrivals++;
    const outputs: StreamRecord<unknown, unknown>[] = [];
    const attempt = context.defer<void>(record, () => outputs.forEach(emit));
    const work = async (): Promise<void> => {
      if (place > firstFailure) return;
      try {
        if (attempt.isPending) await runInTurn(jobsOf(record, attempt), attempt, (output) => outputs.push(output));
      } catch (error) {
        attempt.reject(error);
      }
      if (attempt.isPending) attempt.resolve();
      else firstFailure = Math.min(firstFailure, place);
    };
    lanes.add(record, (done) => void work().then(done));
  };
}

function oneLane(): Pick<KeyLanes, 'add'> {
  let last = Promise.resolve();
  return { add: (_record, job) => void (last = last.then(() => new Promise(job))) };
}
