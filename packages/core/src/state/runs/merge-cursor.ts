import type { Span } from '../keys/span';
import type { Run } from './run';
import { RunCursor } from './run-cursor';

/** Walks several runs as one. Of each key it gives the newest run's entry, which may be a deletion. */
export class MergeCursor {
  /** Undefined past the end. */
  current: RunCursor | undefined = undefined;
  private readonly cursors: RunCursor[];
  private readonly hasEntry: boolean[];
  private currentIndex = 0;
  private reverse = false;

  constructor(newestFirst: readonly Run[]) {
    this.cursors = newestFirst.map((run) => new RunCursor(run));
    this.hasEntry = newestFirst.map(() => false);
  }

  /** To the first key at or after the target, or in reverse to the last one before it. */
  seek(target: Span, reverse = false): void {
    const { cursors } = this;
    this.reverse = reverse;
    for (let index = 0; index < cursors.length; index++) {
      this.hasEntry[index] = reverse ? cursors[index].seekBelow(target) : cursors[index].seek(target);
    }
    this.pick();
  }

  next(): void {
    this.step(this.currentIndex);
    this.pick();
  }

  private step(index: number): void {
    const cursor = this.cursors[index];
    this.hasEntry[index] = this.reverse ? cursor.seekBelow(cursor.key) : cursor.next();
  }

  private pick(): void {
    const { cursors, hasEntry } = this;
    let best: RunCursor | undefined;
    for (let index = 0; index < cursors.length; index++) {
      if (!hasEntry[index]) continue;
      if (best) {
        const order = cursors[index].key.compare(best.key);
        if (order === 0) this.step(index);
        if (this.reverse ? order <= 0 : order >= 0) continue;
      }
      best = cursors[index];
      this.currentIndex = index;
    }
    this.current = best;
  }
}
