import { createHook } from 'node:async_hooks';
import { setTimeout } from 'node:timers';
import type { Clock } from '@rxactly/core/time/clock';
import { currentClock, inRealTime } from './virtual-rxjs';

interface Resource {
  /** Timers, sockets and child processes have this. */
  hasRef?(): boolean;
  /** A crypto job has this unless it is synchronous. */
  readonly ondone?: unknown;
}

const FILE_OR_DNS_REQUEST = /^FSREQ|^FILEHANDLECLOSEREQ|^GETADDRINFO|^QUERYWRAP/;
const SHARE_FOR_OPEN_CONNECTIONS = 0.1;
/** Taken now, before a test can fake it. */
const realNow = Date.now;

/** The real timers and I/O that code under one virtual clock has started, and that would keep a process alive. */
export class RealWork {
  private readonly resources = new Map<number, () => boolean>();
  private readonly hook = createHook({
    init: (id, type, _trigger, resource: Resource) => {
      if (type === 'PROMISE' || currentClock() !== this.clock) return;
      if (resource.hasRef) this.resources.set(id, () => resource.hasRef!());
      else if (FILE_OR_DNS_REQUEST.test(type)) this.resources.set(id, () => true);
      else if (type.endsWith('REQUEST')) this.resources.set(id, () => resource.ondone !== undefined);
    },
    destroy: (id) => void this.resources.delete(id),
  });

  constructor(private readonly clock: Clock) {}

  /** Begins afresh: what was started before is not waited for. */
  watch(): void {
    this.resources.clear();
    this.hook.enable();
  }

  close(): void {
    this.hook.disable();
  }

  /** Gives false if time runs out first. */
  async until(limitMs: number, condition: () => boolean): Promise<boolean> {
    const began = realNow();
    do await realPause();
    while (!condition() && realNow() - began < limitMs);
    return condition();
  }

  /** Waits until the work has ended, or has had the wanted effect. Gives false, and forgets it, if time runs out. */
  async wait(limitMs: number, hasEffect: () => boolean): Promise<boolean> {
    for (const began = realNow(); !hasEffect(); await realPause()) {
      const waitedMs = realNow() - began;
      const isPending = [...this.resources.values()].some((isActive) => isActive());
      // A query on a connection that was open already starts nothing that could be seen.
      if (!isPending && (waitedMs >= limitMs * SHARE_FOR_OPEN_CONNECTIONS || !hasOpenConnection())) break;
      if (waitedMs < limitMs) continue;
      this.resources.clear();
      return false;
    }
    return true;
  }
}

function hasOpenConnection(): boolean {
  return process.getActiveResourcesInfo().includes('TCPSocketWrap');
}

function realPause(): Promise<void> {
  return inRealTime(() => new Promise((resolve) => setTimeout(resolve, 1)));
}
