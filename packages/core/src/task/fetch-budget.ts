import { Fifo } from './fifo';

/**
 * Bounds how many chunks of a backlog are fetched and not yet begun, over all partitions. Reading ahead may take only
 * half of it, so that tasks which are stuck on slow handlers cannot starve the others.
 */
export class FetchBudget {
  private taken = 0;
  private readonly waiting = new Fifo<() => void>();

  constructor(private readonly chunks = 32) {}

  /** Takes a share for a partition that has records left, if there is plenty. */
  takeSpare(): boolean {
    if (this.taken >= this.chunks / 2) return false;
    this.taken++;
    return true;
  }

  take(granted: () => void): void {
    if (this.taken >= this.chunks) return this.waiting.push(granted);
    this.taken++;
    granted();
  }

  giveBack(): void {
    const next = this.waiting.shift();
    if (next) next();
    else this.taken--;
  }
}
