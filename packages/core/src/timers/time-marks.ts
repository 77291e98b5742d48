import type { Store } from '../state/store';
import type { HeldWrites, TaskState } from '../state/task-state';

/** What a step knows of its event time. Each is an entry of a store, under its name. */
export interface Marks {
  /** The latest timestamp that is believed, less the grace. So a deploy that raises the grace reopens nothing. */
  now: number | undefined;
  /** Behind a repartition, how much of `now` counts yet. */
  settled: number | undefined;
  /** The timestamp of the step's first record, while `now` rests on that alone. */
  first: number | undefined;
  /** The earliest timestamp of the latest records, if none of them was believed. */
  doubted: number | undefined;
  /** The wall time of the last record, plus the quiet since that has moved `now`. */
  heard: number | undefined;
}

const NAMES = ['now', 'settled', 'first', 'doubted', 'heard'] as const;

/** Nearly every record moves time, so the marks are written to their store only once for each slice. */
export class TimeMarks implements HeldWrites {
  readonly current: Readonly<Marks>;
  private readonly saved: Marks;
  private readonly stored: Marks;
  private isHeld = false;

  constructor(
    private readonly store: Store<number>,
    private readonly state: TaskState,
  ) {
    const [now, settled, first, doubted, heard] = NAMES.map((name) => store.get(name));
    this.current = { now, settled, first, doubted, heard };
    this.saved = { now, settled, first, doubted, heard };
    this.stored = { now, settled, first, doubted, heard };
  }

  /** The current marks, to be changed. */
  edit(): Marks {
    if (!this.isHeld) this.state.hold(this);
    this.isHeld = true;
    return this.current;
  }

  savepoint(): void {
    copy(this.current, this.saved);
  }

  rollBack(): void {
    copy(this.saved, this.current);
  }

  write(): void {
    for (const name of NAMES) {
      const value = this.current[name];
      if (value === this.stored[name]) continue;
      if (value === undefined) this.store.delete(name);
      else this.store.set(name, value);
    }
    copy(this.current, this.stored);
    this.savepoint();
    this.isHeld = false;
  }
}

function copy(from: Marks, to: Marks): void {
  to.now = from.now;
  to.settled = from.settled;
  to.first = from.first;
  to.doubted = from.doubted;
  to.heard = from.heard;
}
