import type { Cancel, Clock } from './clock';

/** One process's view of a clock. Time goes on while it is paused or cut off, but nothing is called back. */
export class ScopedClock implements Clock {
  private state: 'running' | 'paused' | 'cut' = 'running';
  private readonly timers = new Set<Cancel>();
  private held: (() => void)[] = [];

  constructor(private readonly parent: Clock) {}

  get isPaused(): boolean {
    return this.state === 'paused';
  }

  now(): number {
    return this.parent.now();
  }

  after(ms: number, callback: () => void): Cancel {
    if (this.state === 'cut') return () => {};
    const fire = (): void => {
      if (this.timers.delete(cancel)) callback();
    };
    const cancel = this.parent.after(ms, () => this.call(fire));
    this.timers.add(cancel);
    return () => {
      if (this.timers.delete(cancel)) cancel();
    };
  }

  soon(callback: () => void): void {
    if (this.state !== 'cut') this.parent.soon(() => this.call(callback));
  }

  /** Holds every callback that comes due, as SIGSTOP does. */
  pause(): void {
    if (this.state === 'running') this.state = 'paused';
  }

  /** Calls back what was held, in order. */
  resume(): void {
    if (this.state !== 'paused') return;
    this.state = 'running';
    for (const callback of this.held.splice(0)) this.soon(callback);
  }

  /** Never calls back again, as after SIGKILL. */
  cut(): void {
    this.state = 'cut';
    this.held = [];
    for (const cancel of this.timers) cancel();
    this.timers.clear();
  }

  private call(callback: () => void): void {
    if (this.state === 'running') callback();
    else if (this.state === 'paused') this.held.push(callback);
  }
}
