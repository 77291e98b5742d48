export type Cancel = () => void;

/** The runtime's only source of time and turns, so that tests can make both virtual. */
export interface Clock {
  /** Milliseconds since the epoch. */
  now(): number;
  after(ms: number, callback: () => void): Cancel;
  /** Calls back once pending I/O has had its turn, with no time passing. */
  soon(callback: () => void): void;
}

const LONGEST_TIMEOUT_MS = 2 ** 31 - 1;

export const systemClock: Clock = {
  now: Date.now,
  after(ms, callback) {
    let timer: NodeJS.Timeout;
    // Node fires a longer timeout at once.
    const wait = (left: number): void => {
      const step = Math.min(left, LONGEST_TIMEOUT_MS);
      timer = setTimeout(step < left ? () => wait(left - step) : callback, step);
    };
    wait(Math.max(0, ms));
    return () => clearTimeout(timer);
  },
  soon: (callback) => void setImmediate(callback),
};

/** Resolves after the time, or as soon as the signal aborts. */
export function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      cancel();
      signal?.removeEventListener('abort', wake);
      resolve();
    };
    const cancel = clock.after(ms, wake);
    signal?.addEventListener('abort', wake);
  });
}

/** Waits for the work, but for no longer than this. It then gives `late`. */
export async function within<T, L = undefined>(clock: Clock, ms: number, work: Promise<T>, late?: L): Promise<T | L> {
  let cancel!: Cancel;
  try {
    return await Promise.race([
      work,
      new Promise<L>((resolve) => (cancel = clock.after(ms, () => resolve(late as L)))),
    ]);
  } finally {
    cancel();
  }
}
