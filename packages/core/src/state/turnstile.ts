/** Lets a number of jobs run at once, and the others in the order in which they came. */
export class Turnstile {
  private readonly waiting = new Set<() => void>();

  constructor(private free: number) {}

  /** Skips the job if the signal aborts before its turn. */
  async run(signal: AbortSignal, job: () => Promise<void>): Promise<void> {
    if (signal.aborted) return;
    if (this.free > 0) this.free--;
    else if (!(await this.turn(signal))) return;
    try {
      await job();
    } finally {
      const [next] = this.waiting;
      if (next) next();
      else this.free++;
    }
  }

  private turn(signal: AbortSignal): Promise<boolean> {
    return new Promise((resolve) => {
      const leave = (): void => {
        this.waiting.delete(leave);
        signal.removeEventListener('abort', leave);
        resolve(!signal.aborted);
      };
      this.waiting.add(leave);
      signal.addEventListener('abort', leave);
    });
  }
}
