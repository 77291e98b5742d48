import { ConfigError } from '../errors';
import type { StepContext } from '../operators/define-operator';
import type { StreamRecord } from '../records/stream-record';
import type { StoreDefinition } from '../state/store';
import type { TimersDefinition } from '../timers/timers';
import { fixedKeeper } from './fixed-keeper';
import type { Keeper, Keyed, Workbench } from './keeper';
import { sessionKeeper } from './session-keeper';
import { slidingKeeper } from './sliding-keeper';
import type { StoredWindow } from './stored-window';
import type { Windows } from './windows';

/** What `windowed` was given, checked. */
export interface WindowPlan<S> {
  readonly windows: Windows;
  readonly store: StoreDefinition<StoredWindow<S>>;
  readonly shapeStore: StoreDefinition<string>;
  readonly closings: TimersDefinition;
  readonly isFinal: boolean;
  readonly hasLatePipe: boolean;
  readonly seed: () => S;
  readonly reduce: (accumulator: S, record: Keyed) => S;
  readonly merge: (earlier: S, later: S) => S;
}

type Result = StreamRecord<unknown, unknown>;
type Emit = (result: Result) => void;

const LATE =
  'a record came after a window of its had closed, and is missing from that result. ' +
  'Raise the grace, or keep such records with late: to(topic). The counter late_records has their number.';

/** Sets up one task's windows, and gives what to do with each record. */
export function windowStep<S>(plan: WindowPlan<S>, context: StepContext, emit: Emit): (record: Keyed) => void {
  const { seed, reduce } = plan;
  const checkShape = shapeCheck(plan, context);
  const lateRecords = context.counter('late_records');
  const timers = context.timers(plan.closings, (timer) => {
    checkShape();
    keeper.onTimer(timer);
  });
  const dated = dating(plan, context);
  const emitResult: Workbench<S>['onUpdate'] = (cause, end, { length, quiet, value }, replaces) => {
    const start = end - length;
    emit(dated(cause.withValue(replaces ? { start, end, value, replaces } : { start, end, value }), end - quiet));
  };
  const keeper = keeperOf<S>(plan.windows, {
    store: context.store(plan.store),
    timers,
    fold: (before, record, start, end) => ({
      length: end - start,
      quiet: Math.min(before?.quiet ?? Infinity, end - record.timestamp),
      value: reduce(before?.value === undefined ? seed() : before.value, record),
    }),
    merge: plan.merge,
    onUpdate: plan.isFinal ? undefined : emitResult,
    onClose: plan.isFinal ? emitResult : undefined,
  });
  return (record) => {
    checkShape();
    if (keeper.add(record)) return;
    lateRecords.add();
    if (plan.hasLatePipe) context.side('late', record);
    else context.warn(LATE);
  };
}

function keeperOf<S>(windows: Windows, bench: Workbench<S>): Keeper {
  if (windows.kind === 'fixed') return fixedKeeper(windows, bench);
  return windows.kind === 'sliding' ? slidingKeeper(windows, bench) : sessionKeeper(windows, bench);
}

/** A result that is dated beyond `maxAhead` gets the time of the clock, or a broker would refuse it and stop the app. */
function dating<S>({ closings }: WindowPlan<S>, context: StepContext): (result: Result, timestamp: number) => Result {
  let latest = -1;
  return (result, timestamp) => {
    if (timestamp > latest) latest = context.now() + closings.rules.maxAhead;
    if (timestamp > latest) return result.withTimestamp(context.now());
    return timestamp === result.timestamp ? result : result.withTimestamp(timestamp);
  };
}

/** Windows of another shape would take over the stored ones that happen to end with them. */
function shapeCheck<S>({ windows: { shape }, shapeStore }: WindowPlan<S>, context: StepContext): () => void {
  const shapes = context.store(shapeStore);
  let isChecked = false;
  return () => {
    if (isChecked) return;
    const stored = shapes.get('shape');
    // The record that sets it may yet fail, so the next one looks again.
    if (stored === undefined) return shapes.set('shape', shape);
    if ((isChecked = stored === shape)) return;
    throw new ConfigError(`Store "${shapeStore.name}" holds windows of ${stored}. Give ${shape} a new name.`);
  };
}
