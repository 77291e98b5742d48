import { flowOf, type StreamRecord } from '../records/stream-record';
import { Fifo } from '../task/fifo';
import { inSpan, runningSpan } from '../task/tracing';

/**
 * Work that calls `done` when the next of its key may start. If that will take until other records are through, it first
 * calls `standAside`, so that they can have its share of the concurrency.
 */
export type LaneJob = (done: () => void, standAside: () => void) => void;

interface Lane {
  readonly key: string | undefined;
  readonly waiting: Fifo<LaneJob>;
  isRunning: boolean;
}

/** Runs one job at a time per key, and a bounded number across keys. */
export class KeyLanes {
  private readonly lanes = new Map<string, Lane>();
  /** Lanes whose first job has never had a turn, and lanes that have just had one. */
  private readonly fresh = new Fifo<Lane>();
  private readonly resumed = new Fifo<Lane>();
  private running = 0;
  private isStarting = false;
  private isClosed = false;

  constructor(private readonly concurrency: number) {}

  /** A record with no key waits for no other. */
  add(record: StreamRecord<unknown, unknown>, job: LaneJob): void {
    const key = flowOf(record).recordKey?.identity();
    let lane = key === undefined ? undefined : this.lanes.get(key);
    if (!lane) {
      lane = { key, waiting: new Fifo(), isRunning: false };
      if (key !== undefined) this.lanes.set(key, lane);
      this.fresh.push(lane);
    }
    lane.waiting.push(inSpan(runningSpan(), job));
    this.startJobs();
  }

  /** Starts no more jobs. */
  close(): void {
    this.isClosed = true;
  }

  // A loop, since jobs that end at once would overflow the stack if each started the next.
  private startJobs(): void {
    if (this.isStarting) return;
    this.isStarting = true;
    while (!this.isClosed && this.running < this.concurrency) {
      // A busy key goes first: its records cannot run side by side, so it is what the commit waits for.
      const lane = this.resumed.shift() ?? this.fresh.shift();
      if (!lane) break;
      this.running++;
      lane.isRunning = true;
      lane.waiting.shift()!(
        () => this.finish(lane),
        () => this.standAside(lane),
      );
    }
    this.isStarting = false;
  }

  private finish(lane: Lane): void {
    if (lane.waiting.size > 0) this.resumed.push(lane);
    else if (lane.key !== undefined) this.lanes.delete(lane.key);
    this.standAside(lane);
  }

  private standAside(lane: Lane): void {
    if (lane.isRunning) this.running--;
    lane.isRunning = false;
    this.startJobs();
  }
}
