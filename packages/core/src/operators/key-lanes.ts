import { flowOf, type StreamRecord } from '../records/stream-record';
import { Fifo } from '../task/fifo';

/** Work that calls `done` when the next of its key may start. */
export type LaneJob = (done: () => void) => void;

interface Lane {
  readonly key: string | undefined;
  readonly waiting: Fifo<LaneJob>;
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
      lane = { key, waiting: new Fifo() };
      if (key !== undefined) this.lanes.set(key, lane);
      this.fresh.push(lane);
    }
    lane.waiting.push(job);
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
      lane.waiting.shift()!(() => this.finish(lane));
    }
    this.isStarting = false;
  }

  private finish(lane: Lane): void {
    this.running--;
    if (lane.waiting.size > 0) this.resumed.push(lane);
    else if (lane.key !== undefined) this.lanes.delete(lane.key);
    this.startJobs();
  }
}
