import { NotReady } from '../codecs/codec';
import { ConfigError, IntegrityError, messageOf, OutageError } from '../errors';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import { idempotencyKeyOf } from '../task/idempotency-key';
import type { DueTimer } from '../timers/timers';
import { type Attempt, type ProcessContext, Turn, type Workplace } from './process-context';

/** The values to emit, if any. */
export type Outputs<R> = readonly R[] | undefined | void;
export type Handler<K, V, S, R> = (value: V, context: ProcessContext<K, V, S>) => Outputs<R> | PromiseLike<Outputs<R>>;
export type TimerHandler<K, S, R> = Handler<K, DueTimer<K>['value'], S, R>;

type AnyHandler<S> = Handler<unknown, never, S, unknown>;
type Keyed = KeyedRecord<unknown, unknown>;
export type Emit = (record: StreamRecord<unknown, unknown>) => void;

/** A handler with what it is to be called with. */
export type Job<S> = readonly [handler: AnyHandler<S>, turn: Turn<unknown, unknown, S>];

/** Tells which handlers a record, or a timer that no record fires, calls for. */
export class Jobs<S> {
  constructor(
    private readonly place: Workplace<S>,
    private readonly onRecord: AnyHandler<S>,
    private readonly onTimer: AnyHandler<S>,
    /** The topology and the step. */
    private readonly identity: readonly string[],
  ) {}

  ofTimer(timer: Keyed, attempt?: Attempt): Iterable<Job<S>> {
    const eventTimer = this.place.isEventTime ? (timer as DueTimer<unknown>).value : undefined;
    return [[this.onTimer, new Turn(timer, this.place, attempt, eventTimer)]];
  }

  /** Each job must end before the next is taken, since it may change which timers are due. */
  ofRecord(record: Keyed, attempt?: Attempt): Iterable<Job<S>> {
    const job: Job<S> = [this.onRecord, new Turn(record, this.place, attempt)];
    return this.place.isEventTime ? this.amongEventTimers(job, record, attempt) : [job];
  }

  private *amongEventTimers(job: Job<S>, record: Keyed, attempt: Attempt | undefined): Generator<Job<S>> {
    this.place.timers!.advanceTo(record.timestamp);
    yield* this.dueTimers(record, attempt);
    yield job;
    yield* this.dueTimers(record, attempt); // those that it set in the past
  }

  private *dueTimers(record: Keyed, attempt: Attempt | undefined): Generator<Job<S>> {
    for (let due; (due = this.place.timers!.takeDue(record));) {
      // The key is the timer's own: on a replay, another record may be the one to make it due.
      const own = attempt && attemptNamed(attempt, [...this.identity, record.partition, due.identity]);
      yield [this.onTimer, new Turn(due.timer, this.place, own, due.timer.value)];
    }
  }
}

function attemptNamed(attempt: Attempt, name: readonly (string | number)[]): Attempt {
  return {
    get isPending(): boolean {
      return attempt.isPending;
    },
    get idempotencyKey(): string {
      return idempotencyKeyOf(name);
    },
  };
}

export function runNow<S>(jobs: Iterable<Job<S>>, emit: Emit): void {
  for (const [handler, turn] of jobs) {
    try {
      const result = handler(turn.record.value as never, turn as never);
      turn.isOver = true;
      emitAll(result, turn.record, emit);
    } catch (error) {
      turn.isOver = true;
      throw blame(error, turn);
    }
  }
}

export async function runInTurn<S>(jobs: Iterable<Job<S>>, attempt: Attempt, emit: Emit): Promise<void> {
  for (const [handler, turn] of jobs) {
    try {
      emitAll(await handler(turn.record.value as never, turn as never), turn.record, emit);
    } catch (error) {
      throw blame(error, turn);
    } finally {
      turn.isOver = true;
    }
    if (!attempt.isPending) return;
  }
}

function emitAll(result: unknown, record: Keyed, emit: Emit): void {
  if (result === undefined) return;
  if (Array.isArray(result)) return result.forEach((value) => emit(record.withValue(value)));
  if (typeof (result as Partial<PromiseLike<unknown>> | null)?.then !== 'function') {
    throw new ConfigError('A handler of process() must return an array of the values to emit, or nothing.');
  }
  if (result instanceof Promise) result.catch(() => {}); // the refusal is the error to report
  throw new ConfigError('A handler of process() returned a promise. Mark the handler async, so that it is awaited.');
}

/** An error policy would set aside the record that made a failing timer due, and then every record after it. */
function blame<S>(error: unknown, turn: Turn<unknown, unknown, S>): unknown {
  if (!turn.eventTimer || error instanceof OutageError || error instanceof NotReady) return error;
  return new IntegrityError(`An event timer failed, and no later record can pass it: ${messageOf(error)}`, {
    cause: error,
  });
}
