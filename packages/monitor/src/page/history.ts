import type { Status } from '@rxactly/core/app/status';
import { processesOf, sum } from '../processes';

/** An app at one moment, with all its workers. Rates are per second. */
export interface Moment {
  readonly time: number;
  /** All four are by topic. */
  readonly read: ReadonlyMap<string, number>;
  readonly written: ReadonlyMap<string, number>;
  readonly lag: ReadonlyMap<string, number>;
  readonly lagMs: ReadonlyMap<string, number>;
  /** The mean of the latest commits, if there were any. */
  readonly commitMs: number | undefined;
}

export const SAMPLE_MS = 1000;
export const HISTORY_MS = 300_000;
/** A rate spans this many samples, which evens out the steps of fetches and commits. */
const RATE_SAMPLES = 4;

/** The last few minutes of one app, so that the page has its charts as soon as it is opened. */
export class History {
  readonly moments: Moment[] = [];
  private readonly latest: Status[] = [];

  add(primary: Status): void {
    const { time } = primary;
    if (this.latest.push(primary) > RATE_SAMPLES) this.latest.shift();
    const earlier = processesOf(this.latest[0]);
    const [read, written, lag, lagMs] = Array.from({ length: 4 }, () => new Map<string, number>());
    const commits: { count: number; ms: number }[] = [];
    for (const { worker, status } of processesOf(primary)) {
      for (const input of status.tasks.flatMap(({ inputs }) => inputs)) {
        lag.set(input.topic, (lag.get(input.topic) ?? 0) + input.lag);
        lagMs.set(input.topic, Math.max(lagMs.get(input.topic) ?? 0, input.lagMs));
      }
      // By each process's own times, since a worker's report can be up to a second old.
      const before = earlier.find((one) => one.worker === worker)?.status;
      if (!before || before.time >= status.time || before.commits > status.commits) continue;
      const seconds = (status.time - before.time) / 1000;
      addRates(read, before.read, status.read, seconds);
      addRates(written, before.written, status.written, seconds);
      const ms = status.commitTimes.totalMs - before.commitTimes.totalMs;
      commits.push({ count: status.commits - before.commits, ms });
    }
    const commitCount = sum(commits.map(({ count }) => count));
    const commitMs = commitCount > 0 ? sum(commits.map(({ ms }) => ms)) / commitCount : undefined;
    this.moments.push({ time, read, written, lag, lagMs, commitMs });
    if (this.moments.length > HISTORY_MS / SAMPLE_MS) this.moments.shift();
  }
}

function addRates(rates: Map<string, number>, before: Status['read'], after: Status['read'], seconds: number): void {
  for (const [topic, total] of Object.entries(after)) {
    const rise = Math.max(0, total - (Object.hasOwn(before, topic) ? before[topic] : 0));
    rates.set(topic, (rates.get(topic) ?? 0) + rise / seconds);
  }
}
