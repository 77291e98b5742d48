import { ConfigError } from '../errors';
import type { Meters, Total } from '../runtime/meters';

export interface Counter {
  add(amount?: number): void;
}

interface Tally extends Counter {
  readonly total: Total;
  /** In the open slice, now and as of its savepoint. */
  open: number;
  saved: number;
  /** In the finished slices that no transaction has taken yet. */
  finished: number;
}

/** What one task's steps count. Like state, it is undone with a failed record, and shows only once committed. */
export class Tallies {
  /** Something was counted since the savepoint. */
  isChanged = false;
  private readonly all = new Map<Total, Tally>();

  constructor(private readonly meters: Meters) {}

  counter(step: string, name: string): Counter {
    if (typeof name !== 'string' || !/^[a-z][a-z0-9_]*$/.test(name))
      throw new ConfigError(`A counter of step "${step}" needs a name such as "late_records", but has "${name}".`);
    const total = this.meters.total(step, name);
    if (!this.all.has(total)) this.all.set(total, this.tallyOf(total));
    return this.all.get(total)!;
  }

  savepoint(): void {
    for (const tally of this.all.values()) tally.saved = tally.open;
    this.isChanged = false;
  }

  rollBack(): void {
    for (const tally of this.all.values()) tally.open = tally.saved;
  }

  finishSlice(): void {
    for (const tally of this.all.values()) {
      tally.finished += tally.open;
      tally.open = tally.saved = 0;
    }
  }

  /** Hands the finished slices to a transaction, and gives what to call if that commits. */
  seal(): () => void {
    const sealed = [...this.all.values()].map((tally) => ({ total: tally.total, amount: tally.finished }));
    for (const tally of this.all.values()) tally.finished = 0;
    return () => sealed.forEach(({ total, amount }) => (total.value += amount));
  }

  private tallyOf(total: Total): Tally {
    const add = (amount = 1): void => {
      if (!(Number.isFinite(amount) && amount >= 0))
        throw new RangeError(`Counter "${total.name}" can only rise by a finite number, not by ${amount}.`);
      tally.open += amount;
      this.isChanged = true;
    };
    const tally = { total, open: 0, saved: 0, finished: 0, add };
    return tally;
  }
}
