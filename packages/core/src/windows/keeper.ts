import type { KeyedRecord } from '../records/stream-record';
import type { Store } from '../state/store';
import type { DueTimer, Timers } from '../timers/timers';
import type { StoredWindow } from './stored-window';
import type { Bounds } from './windows';

export type Keyed = KeyedRecord<unknown, unknown>;

/** Keeps one kind of window in a task's store. A window that is closed may be there until its timer has fired. */
export interface Keeper {
  /** Adds the record to those of its windows that are open, and tells whether all were. */
  add(record: Keyed): boolean;
  onTimer(timer: DueTimer<unknown>): void;
}

/** What a keeper works with. */
export interface Workbench<S> {
  /** By record key and end. */
  readonly store: Store<StoredWindow<S>>;
  /** Its `now()` has the grace taken off. */
  readonly timers: Timers;
  /** The window with one more record. Without `before`, it is new. Its end may move only to the record. */
  readonly fold: (before: StoredWindow<S> | undefined, record: Keyed, start: number, end: number) => StoredWindow<S>;
  readonly merge: (earlier: S, later: S) => S;
  /** Only the one that the step emits by is there. */
  readonly onUpdate?: (cause: Keyed, end: number, window: StoredWindow<S>, replaces?: Bounds[]) => void;
  readonly onClose?: (cause: Keyed, end: number, window: StoredWindow<S>) => void;
}
