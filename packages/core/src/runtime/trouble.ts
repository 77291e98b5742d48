import { messageOf, OutageError } from '../errors';
import { isLogError, LogError } from '../log';
import type { Logger } from '../logger';
import { type Clock, sleep } from '../time/clock';

const LONGEST_PAUSE_MS = 2000;
/** Of one kind, with no commit between them. An outage does not count, since it can last for any time. */
const FAILURES_TO_GIVE_UP = 20;

/** Tells the errors that pass from those that do not, and paces the tries. */
export class Trouble {
  /** Since the last commit. */
  failures = 0;
  private faults = 0;
  private lastWarning: { doing: string; second: number } | undefined;

  constructor(
    private readonly clock: Clock,
    private readonly logger: Logger,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Resolves when it is time to try again. Throws the error if that is of no use. */
  async endure(error: unknown, doing: string, signal?: AbortSignal): Promise<void> {
    if (
      !(error instanceof LogError || error instanceof OutageError) ||
      isLogError(error, 'denied', 'unusable', 'closed', 'topic-changed')
    )
      throw error;
    const isFault = isLogError(error, 'fenced', 'unexpected', 'invalid-record', 'too-large', 'out-of-range');
    if (isFault && ++this.faults >= FAILURES_TO_GIVE_UP) {
      const hint =
        error.kind === 'fenced' ? ' Do two processes have one instance name, or copies of one state folder?' : '';
      throw new LogError(
        'unusable',
        `Gave up after ${this.faults} failures with no commit between them: ${error.message}${hint}`,
        { cause: error },
      );
    }
    this.warn(doing, error);
    this.onError(error);
    const pauseMs = Math.min(10 * (2 ** this.failures++ - 1), LONGEST_PAUSE_MS);
    if (pauseMs > 0) await sleep(this.clock, pauseMs, signal);
  }

  /** Tries until it works. Gives nothing if the signal aborts first. */
  async persist<T>(doing: string, signal: AbortSignal, attempt: () => Promise<T>): Promise<T | undefined> {
    while (!signal.aborted) {
      try {
        return await attempt();
      } catch (error) {
        if (!signal.aborted) await this.endure(error, doing, signal);
      }
    }
    return undefined;
  }

  /** An outage fails every partition at once. */
  private warn(doing: string, error: unknown): void {
    const second = Math.floor(this.clock.now() / 1000);
    if (this.lastWarning?.doing === doing && this.lastWarning.second === second) return;
    this.lastWarning = { doing, second };
    this.logger.warn(`${doing}: ${messageOf(error)}`);
  }

  onProgress(): void {
    this.failures = this.faults = 0;
  }
}
