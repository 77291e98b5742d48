import type { Observable, OperatorFunction } from 'rxjs';
import { checkFunction } from '../options';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import type { Store, StoreDefinition } from '../state/store';
import type { Counter } from '../task/tallies';
import type { GlobalRows } from '../tables/global-rows';
import type { DueTimer, Timers, TimersDefinition } from '../timers/timers';
import { addNode } from '../topology/graph';
import { type AnyOperator, applyOperators, type Operator, operatorOf } from '../topology/operator';
import { type Flow, flowBehind, gatherByKey, mergeFlows } from '../topology/stream';

interface Declarations {
  /** What the operator is called, such as `'dedupe'`. */
  readonly kind: string;
  /** What the user called this step. Errors show it, and idempotency keys hold it. */
  readonly name?: string;
  readonly stores?: readonly StoreDefinition[];
  /** Stores of steps that feed this one, which it only reads. */
  readonly reads?: readonly StoreDefinition[];
  /** The global tables that it looks into. */
  readonly globals?: readonly GlobalRows[];
  readonly timers?: readonly TimersDefinition[];
  /**
   * Declares that every output comes through `context.defer`. The task then keeps up to `window` inputs open at once.
   */
  readonly async?: { readonly window: number };
  /** Pipes for records that leave by `context.side`. */
  readonly sides?: Readonly<Record<string, AnyOperator | undefined>>;
  /** More streams to read, through `context.others`. */
  readonly others?: readonly object[];
}

export interface OperatorDefinition<K, V, K2, V2> extends Declarations {
  readonly keyed?: false;
  /**
   * Called for each task, and again after a failure. The operator must emit only while it is handling a record, a timer
   * or a deferred result, and must keep what outlives a record in a store, never in a closure.
   */
  readonly create: (context: StepContext) => OperatorFunction<StreamRecord<K, V>, StreamRecord<K2, V2>>;
}

export interface KeyedOperatorDefinition<K, V, K2, V2> extends Declarations {
  /** All records of a key come to one task, and a record with no key is an error. */
  readonly keyed: true;
  /** Lets a record with no key in after all. It can reach no state. */
  readonly takesKeyless?: boolean;
  readonly create: (context: StepContext) => OperatorFunction<KeyedRecord<K, V>, StreamRecord<K2, V2>>;
}

/** A definition as the runtime sees it: `stores` also holds those of the timers. */
export interface AnyOperatorDefinition extends Declarations {
  readonly keyed?: boolean;
  readonly takesKeyless?: boolean;
  readonly stores: readonly StoreDefinition[];
  readonly create: (
    context: StepContext,
  ) => OperatorFunction<StreamRecord<unknown, unknown>, StreamRecord<unknown, unknown>>;
}

/** What a task lends to one of its steps. */
export interface StepContext {
  /** The topology's name and the step's, as idempotency keys hold them. */
  readonly identity: readonly string[];
  /** This task's part of a store that the operator declared. */
  store<V>(definition: StoreDefinition<V>): Store<V>;
  /** Timers that the operator declared. */
  timers<K>(definition: TimersDefinition, onDue: (timer: DueTimer<K>) => void): Timers;
  /** Counts for `status()` and the metrics, under a name such as `'late_records'`. Only committed work shows. */
  counter(name: string): Counter;
  /** Logs a warning that names the step, at most once a minute for each wording. */
  warn(message: string): void;
  /** The wall time, which is virtual in tests. */
  now(): number;
  /** Holds the record's place. Once it is resolved, and all before it are released, `release` gets the result. */
  defer<T>(record: StreamRecord<unknown, unknown>, release: (result: T) => void): Deferred<T>;
  /** Sends a record down one of the declared `sides`. */
  side(name: string, record: StreamRecord<unknown, unknown>): void;
  /** The records of the declared `others`, in their order. */
  readonly others: readonly Observable<StreamRecord<unknown, unknown>>[];
}

export interface Deferred<T> {
  /** False once it is settled or cancelled, and from the start if an earlier try's result was reused. */
  readonly isPending: boolean;
  /** Differs between records and steps, and is the same on every replay. */
  readonly idempotencyKey: string;
  resolve(result: T): void;
  /** `proceed` is called if the task goes on past the failed record. */
  reject(error: unknown, proceed?: () => void): void;
}

/**
 * Makes an operator for `pipe` out of an RxJS operator over records. All of rxactly's own are made this way.
 *
 * @example
 * const shout = <K>() => defineOperator<K, string, K, string>({
 *   kind: 'shout',
 *   create: () => map((record) => record.withValue(record.value.toUpperCase())),
 * });
 */
export function defineOperator<K, V, K2 = K, V2 = V>(
  declared: OperatorDefinition<K, V, K2, V2> | KeyedOperatorDefinition<K, V, K2, V2>,
): Operator<K, V, K2, V2> {
  checkFunction(`The create of operator "${declared.kind}"`, declared.create);
  const stores = [...(declared.stores ?? []), ...(declared.timers ?? []).flatMap((timers) => timers.stores)];
  const definition = { ...declared, stores } as AnyOperatorDefinition;
  const label = definition.name ?? definition.kind;

  return operatorOf((flow) => {
    const others = (definition.others ?? []).map(flowBehind);
    const all = mergeFlows([flow, ...others]);
    const input = definition.keyed ? gatherByKey(all, label) : all;
    const inputs = [flow, ...others].map(({ outlets }) => outlets);
    const node = addNode(flow.graph, { type: 'step', label, inputs, definition, keyCodec: input.keyCodecs[0] });
    const leaving = (side?: string): Flow => ({ ...input, outlets: [{ node, side }] });
    for (const [side, pipe] of Object.entries(definition.sides ?? {})) if (pipe) applyOperators(leaving(side), [pipe]);
    return leaving();
  });
}
