import type { Cancel } from '../time/clock';

/** Lets requests wait in the cluster for something to change. */
export class Changes {
  private readonly waiting = new Set<() => void>();

  /** Gives the first result that is not undefined, trying now and after each change. */
  until<T>(attempt: () => T | undefined, onAbandoned?: (release: Cancel) => void): T | Promise<T> {
    return (
      attempt() ??
      new Promise<T>((resolve, reject) => {
        const retry = (): void => {
          // Out of the set while it runs, since an attempt may itself announce a change.
          if (!this.waiting.delete(retry)) return;
          try {
            const result = attempt();
            if (result === undefined) this.waiting.add(retry);
            else resolve(result);
          } catch (error) {
            reject(error);
          }
        };
        this.waiting.add(retry);
        onAbandoned?.(() => void this.waiting.delete(retry));
      })
    );
  }

  announce(): void {
    if (this.waiting.size > 0) for (const retry of [...this.waiting]) retry();
  }
}
