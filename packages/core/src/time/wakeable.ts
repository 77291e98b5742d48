import type { Clock } from './clock';

/** A sleep for one loop, which others can cut short. */
export class Wakeable {
  private interrupt: (() => void) | undefined;

  constructor(private readonly clock: Clock) {}

  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      const cancel = this.clock.after(ms, () => this.wake());
      this.interrupt = () => {
        cancel();
        resolve();
      };
    });
  }

  wake(): void {
    this.interrupt?.();
    this.interrupt = undefined;
  }
}
