/** Each record that passes makes up for this many that failed, so the count grows only if over 90% fail. */
const FORGIVEN_PER_PASS = 10;
/** A burst may be this long, and one longer for each record that has passed, up to the most. */
const LEAST_BURST = 100;
const MOST_BURST = 1000;
/** Failures that go on for longer than this are no burst, and fewer of them are let through. */
const BURST_MS = 60_000;
const LASTING_FAILURES = 20;

/** Tells when nearly every record fails, in which case the fault is not in the records. */
export class Breaker {
  private failures = 0;
  private failingSince = 0;
  private passedBefore = 0;

  /** `tolerated` replaces all limits. */
  constructor(private readonly tolerated: number | undefined) {}

  /** Counts a failure, and tells whether it is one too many. */
  trips(passedSoFar: number, now: number): boolean {
    this.failures = Math.max(0, this.failures - FORGIVEN_PER_PASS * (passedSoFar - this.passedBefore));
    this.passedBefore = passedSoFar;
    if (this.failures++ === 0) this.failingSince = now;
    const isBurst = now - this.failingSince <= BURST_MS;
    const limit = isBurst ? Math.min(LEAST_BURST + passedSoFar, MOST_BURST) : LASTING_FAILURES;
    return this.failures > (this.tolerated ?? limit);
  }
}
