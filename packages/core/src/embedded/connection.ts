import { LogError } from '../log';
import type { Cancel, Clock } from '../time/clock';
import type { Fault, Faults, RequestKind, Transit } from './faults';

const TIMEOUT_MS = 5000;
const RETRY_FOR_MS = 30_000;
const RETRY_AFTER_MS = 10;

/** Runs in the cluster. One that waits can ask to be told when the client has stopped waiting for it. */
export type Handler<T> = (onAbandoned: (release: Cancel) => void) => T | Promise<T>;

export interface CallOptions {
  readonly signal?: AbortSignal;
  /** An attempt got no answer. It may have taken effect, or may still. */
  readonly onUnanswered?: () => void;
  /** For a request that is not safe to send again. */
  readonly isSentOnce?: boolean;
}

export interface Network {
  readonly clock: Clock;
  readonly faults: Faults;
}

/** All requests of one client pass through here, and meet their faults. */
export class Connection {
  private state: 'open' | 'closed' | 'cut' = 'open';
  private readonly pending = new Set<() => void>();

  constructor(
    private readonly network: Network,
    private readonly clock: Clock,
    private readonly client: string,
  ) {}

  call<T>(kind: RequestKind, handler: Handler<T>, { signal, onUnanswered, isSentOnce }: CallOptions = {}): Promise<T> {
    return new Promise((resolve, reject) => {
      if (this.state === 'cut') return;
      if (this.state === 'closed' || signal?.aborted) return reject(closed(kind));
      const deadline = this.clock.now() + (isSentOnce ? 0 : RETRY_FOR_MS);
      let abandon: Cancel;
      const finish = (settle: () => void): void => {
        if (!this.pending.delete(close)) return;
        abandon();
        signal?.removeEventListener('abort', close);
        if (this.state !== 'cut') settle();
      };
      const close = (): void => finish(() => reject(closed(kind)));
      const send = (attempt: number): void => {
        abandon = this.exchange(
          this.network.faults.request?.({ client: this.client, kind, attempt }),
          handler,
          (value) => finish(() => resolve(value)),
          (error) => finish(() => reject(error)),
          () => {
            onUnanswered?.();
            if (this.clock.now() < deadline) abandon = this.clock.after(RETRY_AFTER_MS, () => send(attempt + 1));
            else finish(() => reject(new LogError('unavailable', `${kind} got no answer in time.`)));
          },
        );
        // The fault hook may have ended this very client.
        if (!this.pending.has(close)) abandon();
      };
      abandon = () => {};
      this.pending.add(close);
      signal?.addEventListener('abort', close);
      send(1);
    });
  }

  /** Once closed, calls reject. Once cut, they never settle. Requests on their way still arrive. */
  end(state: 'closed' | 'cut'): void {
    if (this.state !== 'cut') this.state = state;
    for (const close of this.pending) close();
  }

  private exchange<T>(
    fault: Fault | undefined,
    handler: Handler<T>,
    onValue: (value: T) => void,
    onError: (error: unknown) => void,
    onTimeout: () => void,
  ): Cancel {
    let isAbandoned = false;
    let release: Cancel | undefined;
    let cancelTimeout: Cancel | undefined;
    const abandon = (): void => {
      isAbandoned = true;
      cancelTimeout?.();
      release?.();
    };
    const reply = (deliver: () => void): void => {
      if (!isAbandoned) carry(this.clock, fault?.reply, () => isAbandoned || deliver());
    };
    carry(this.network.clock, fault?.request, () => {
      new Promise<T>((resolve) => resolve(handler((cancel) => (isAbandoned ? cancel() : (release = cancel))))).then(
        (value) => reply(() => onValue(value)),
        (error) => reply(() => onError(error)),
      );
    });
    const timeoutMs = fault?.timeoutMs ?? TIMEOUT_MS;
    if (fault && longest(fault.request) + longest(fault.reply) > timeoutMs) {
      cancelTimeout = this.clock.after(timeoutMs, () => {
        abandon();
        onTimeout();
      });
    }
    return abandon;
  }
}

function carry(clock: Clock, transit: Transit | undefined, arrive: () => void): void {
  if (!transit) clock.soon(arrive);
  else if (typeof transit === 'number') clock.after(transit, arrive);
  else if (transit !== 'lost') void transit.then(() => clock.soon(arrive));
}

function longest(transit: Transit = 0): number {
  return typeof transit === 'number' ? transit : Infinity;
}

function closed(kind: RequestKind): LogError {
  return new LogError('closed', `${kind} was cancelled.`);
}
