import { Observable, type OperatorFunction, type Subscriber } from 'rxjs';
import { ConfigError } from '../errors';
import { checkFunction } from '../options';
import type { StreamRecord } from '../records/stream-record';
import { Fifo } from '../task/fifo';
import { idempotencyKeyOf } from '../task/idempotency-key';

export interface CallContext {
  /** Aborts when the result is no longer wanted: on a timeout, a rebalance or a stop. */
  readonly signal: AbortSignal;
  /** The same on every retry and replay of this call, and different for every other. */
  readonly idempotencyKey: string;
  /** The `attempt` of `record`: it rises with `retryLater`, but not with RxJS's `retry`. */
  readonly attempt: number;
  /** In `perBatch`, the first of `records`. */
  readonly record: StreamRecord<unknown, unknown>;
  /** Each record that the call is for, with an idempotency key that does not depend on how they were batched. */
  readonly records: readonly { readonly record: StreamRecord<unknown, unknown>; readonly idempotencyKey: string }[];
}

/** One subscription of `perRecord` or `perBatch`. */
export interface CallScope {
  readonly idempotencyKey: string;
  readonly records: CallContext['records'];
}

let applying: { scope: CallScope; calls: number } | undefined;

/** Builds the Observable for one scope. Each `call` among the operators learns the scope as it is applied. */
export function applyInScope(
  scope: CallScope,
  input: unknown,
  operators: readonly OperatorFunction<unknown, unknown>[],
): Observable<unknown> {
  const outer = applying;
  applying = { scope, calls: 0 };
  try {
    let observable = new Observable((subscriber) => {
      subscriber.next(input);
      subscriber.complete();
    });
    for (const operator of operators) observable = operator(observable);
    return observable;
  } finally {
    applying = outer;
  }
}

/**
 * Awaits a function for each value, one at a time, inside `perRecord` or `perBatch`. Unlike `concatMap`, it tells the
 * function when `timeout` or `retry` has given up on it.
 *
 * @example perRecord(call((p, { signal, idempotencyKey }) => charge(p, { signal, idempotencyKey })), timeout(5000))
 */
export function call<V, R>(handler: (value: V, context: CallContext) => R | PromiseLike<R>): OperatorFunction<V, R> {
  checkFunction('call()', handler);
  return (source) => {
    if (!applying) {
      throw new ConfigError(
        'call() must be given straight to perRecord() or perBatch(). Inside another operator, its idempotency key ' +
          'could differ on a replay.',
      );
    }
    const { scope } = applying;
    const place = applying.calls++;
    return new Observable((output) => {
      const calls = new CallSequence(handler, scope, place, output);
      output.add(calls);
      return source.subscribe(calls);
    });
  };
}

class CallSequence<V, R> {
  private waiting: Fifo<V> | undefined;
  private current: Call | undefined;
  private count = 0;
  private isComplete = false;

  constructor(
    private readonly handler: (value: V, context: CallContext) => R | PromiseLike<R>,
    private readonly scope: CallScope,
    private readonly place: number,
    private readonly output: Subscriber<R>,
  ) {}

  next(value: V): void {
    if (this.current) (this.waiting ??= new Fifo()).push(value);
    else this.start(value);
  }

  error(error: unknown): void {
    this.output.error(error);
  }

  complete(): void {
    this.isComplete = true;
    if (!this.current) this.output.complete();
  }

  unsubscribe(): void {
    this.current?.abort();
  }

  private start(value: V): void {
    const fail = (error: unknown): void => {
      this.current = undefined;
      this.output.error(error);
    };
    this.current = new Call(this.scope, this.place, this.count++);
    try {
      Promise.resolve(this.handler(value, this.current)).then((result) => this.finish(result), fail);
    } catch (error) {
      fail(error);
    }
  }

  private finish(result: R): void {
    this.current!.end();
    this.output.next(result);
    this.current = undefined;
    if (this.output.closed) return;
    if (this.waiting?.size) this.start(this.waiting.shift()!);
    else if (this.isComplete) this.output.complete();
  }
}

/** The signal and the keys are made when asked for, as each costs more than all the rest of a call. */
class Call implements CallContext {
  private controller: AbortController | undefined;
  private state: 'running' | 'ended' | 'aborted' = 'running';

  constructor(
    private readonly scope: CallScope,
    private readonly place: number,
    private readonly ordinal: number,
  ) {}

  get signal(): AbortSignal {
    this.controller ??= new AbortController();
    if (this.state === 'aborted') this.controller.abort();
    return this.controller.signal;
  }

  get idempotencyKey(): string {
    return this.keyWithin(this.scope);
  }

  get attempt(): number {
    return this.record.attempt;
  }

  get record(): StreamRecord<unknown, unknown> {
    return this.scope.records[0].record;
  }

  get records(): CallContext['records'] {
    return this.scope.records.map((one) => ({ record: one.record, idempotencyKey: this.keyWithin(one) }));
  }

  end(): void {
    if (this.state === 'running') this.state = 'ended';
  }

  abort(): void {
    if (this.state !== 'running') return;
    this.state = 'aborted';
    this.controller?.abort();
  }

  private keyWithin({ idempotencyKey }: { readonly idempotencyKey: string }): string {
    return this.place + this.ordinal === 0
      ? idempotencyKey
      : idempotencyKeyOf([idempotencyKey, this.place, this.ordinal]);
  }
}
