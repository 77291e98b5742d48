import { OutageError } from '@rxactly/core/errors';
import { clearTimeout, setTimeout } from 'node:timers';

export const DEFAULT_TIMEOUT_MS = 30_000;

export interface Limits {
  readonly timeoutMs: number;
  readonly signal?: AbortSignal;
}

/**
 * A server that has vanished says nothing, so every wait has an end. The work's signal then aborts, and this rejects
 * with an `OutageError` whether or not the work ever settles.
 */
export function withDeadline<T>(
  system: string,
  { timeoutMs, signal }: Limits,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return new Promise((resolve, reject) => {
    const own = new AbortController();
    const giveUp = (why: string): void => {
      const error = new OutageError(`The work in ${system} ${why}.`);
      finish();
      reject(error);
      own.abort(error);
    };
    const onAbort = (): void => giveUp('was given up');
    const timer = setTimeout(giveUp, timeoutMs, `did not finish within ${timeoutMs} ms`).unref();
    const finish = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', onAbort);
    };
    if (signal?.aborted) return onAbort();
    signal?.addEventListener('abort', onAbort);
    work(own.signal).finally(finish).then(resolve, reject);
  });
}
