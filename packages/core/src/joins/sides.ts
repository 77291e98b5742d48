import { merge, type Observable, type OperatorFunction } from 'rxjs';
import type { StepContext } from '../operators/define-operator';
import { type Handle, onEach } from '../operators/on-each';
import type { StateOptions } from '../operators/state-options';
import type { StreamRecord } from '../records/stream-record';
import type { RowKey } from '../tables/view';

export type JoinType = 'inner' | 'left' | 'outer';

export const LEFT = 0;
export const RIGHT = 1;
export type Side = typeof LEFT | typeof RIGHT;

/** Whether the side's records count also with no partner. */
export function isPreserved(type: JoinType, side: Side): boolean {
  return type === 'outer' || (type === 'left' && side === LEFT);
}

export interface StreamJoin {
  readonly kind: string;
  readonly type: JoinType;
  readonly joiner: (left: unknown, right: unknown, record: StreamRecord<unknown, unknown>) => unknown;
}

export interface TableJoin {
  readonly kind: string;
  readonly type: JoinType;
  readonly joiner: (left: unknown, right: unknown, of: RowKey<unknown>) => unknown;
  /** Of the joined table. */
  readonly state: StateOptions<unknown>;
}

/** An RxJS operator for a step whose main input is the left side, and whose one other input is the right. */
export function onSides<L, R, Out>(
  context: StepContext,
  onLeft: Handle<L, Out>,
  onRight: Handle<R, Out>,
): OperatorFunction<L, Out> {
  return (left) => merge(left.pipe(onEach(onLeft)), (context.others[0] as Observable<R>).pipe(onEach(onRight)));
}
