import type { OutgoingBatch } from '../log';

/** What a step has counted, in all committed work of this process. */
export interface Total {
  readonly step: string;
  readonly name: string;
  value: number;
}

export interface CommitTimes {
  readonly totalMs: number;
  /** How many commits took at most `ms`. */
  readonly buckets: readonly { readonly ms: number; readonly count: number }[];
}

const COMMIT_BUCKETS_MS = [2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000];

/** An instance's running totals. Nothing here is touched for each record. */
export class Meters {
  /** By topic: the records taken up, also those taken again after a recovery. */
  readonly read = new Map<string, number>();
  /** By topic: the records committed. */
  readonly written = new Map<string, number>();
  readonly totals = new Map<string, Total>();
  readonly commitTimes = { totalMs: 0, buckets: COMMIT_BUCKETS_MS.map((ms) => ({ ms, count: 0 })) };

  total(step: string, name: string): Total {
    const key = `${name} ${step}`;
    if (!this.totals.has(key)) this.totals.set(key, { step, name, value: 0 });
    return this.totals.get(key)!;
  }

  onRead(topic: string, count: number): void {
    this.read.set(topic, (this.read.get(topic) ?? 0) + count);
  }

  onCommitted(batches: readonly OutgoingBatch[], ms: number): void {
    for (const { topic, count } of batches) this.written.set(topic, (this.written.get(topic) ?? 0) + count);
    // The wall clock can be set back.
    this.commitTimes.totalMs += Math.max(0, ms);
    for (const bucket of this.commitTimes.buckets) if (ms <= bucket.ms) bucket.count++;
  }
}
