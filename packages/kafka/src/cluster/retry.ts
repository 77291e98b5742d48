import type { RetryOptions } from 'kafkajs';
import { closedError, Code, ConnectionError, TransientError } from '../protocol/errors';

const PATIENCE_MS = 15_000;
/** Brokers learn of a new topic or partition one by one, so the first "no such thing" is not final. */
const METADATA_LAG_MS = 1000;
const LONGEST_PAUSE_MS = 100;
const LONGEST_RECONNECT_MS = 500;
/** The last transaction's markers take about one round trip, so even the shortest timer would double a commit's time. */
const INSTANT_RETRIES = 3;

/** Paces the retries of one log, and ends them when it closes. */
export class Retrier {
  private readonly sleepers = new Set<() => void>();
  private isClosed = false;

  constructor(private readonly options: RetryOptions = {}) {}

  async run<T>(attempt: () => Promise<T>, patienceMs = PATIENCE_MS): Promise<T> {
    for (const pause = this.begin(patienceMs); ;) {
      try {
        return await attempt();
      } catch (error) {
        await pause(error);
      }
    }
  }

  /** Starts the clock. The result waits until it is time to try again after that error, or else throws it. */
  begin(patienceMs = PATIENCE_MS): (error: unknown) => Promise<void> {
    const { retries, initialRetryTime = 10, multiplier = 2, factor = 0.2 } = this.options;
    const { maxRetryTime = Math.max(LONGEST_RECONNECT_MS, initialRetryTime) } = this.options;
    const start = performance.now();
    let reconnects = 0;
    let instantRetries = 0;
    let missingSince: number | undefined;
    return async (error) => {
      if (!(error instanceof TransientError)) throw error;
      const now = performance.now();
      const elapsed = now - start;
      missingSince = error.kind === 'unavailable' ? undefined : (missingSince ?? now);
      if (error instanceof ConnectionError) {
        if (retries === undefined ? elapsed > patienceMs : reconnects >= retries) throw error;
        const jitter = 1 + factor * (2 * Math.random() - 1);
        return this.sleep(Math.min(initialRetryTime * multiplier ** reconnects++ * jitter, maxRetryTime));
      }
      if (missingSince === undefined ? elapsed > patienceMs : now - missingSince > METADATA_LAG_MS) throw error;
      if (error.code === Code.concurrentTransactions && instantRetries++ < INSTANT_RETRIES) return;
      // Most of these clear within a millisecond or two, and none is noticed more than a quarter late.
      return this.sleep(Math.min(elapsed / 4, LONGEST_PAUSE_MS));
    };
  }

  close(): void {
    this.isClosed = true;
    for (const wake of this.sleepers) wake();
  }

  async sleep(ms: number): Promise<void> {
    if (this.isClosed) throw closedError();
    await new Promise<void>((resolve) => {
      const wake = (): void => {
        clearTimeout(timer);
        this.sleepers.delete(wake);
        resolve();
      };
      const timer = setTimeout(wake, Math.max(Math.floor(ms), 1));
      this.sleepers.add(wake);
    });
    if (this.isClosed) throw closedError();
  }
}
