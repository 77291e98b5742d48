import { giveBack } from '../bytes/buffer-pool';
import {
  type CommittedOffset,
  isLogError,
  LogError,
  type LogProducer,
  type Membership,
  type OutgoingBatch,
} from '../log';
import { OutgoingRecords } from '../output/outgoing-records';
import type { TaskState } from '../state/task-state';
import type { Tallies } from '../task/tallies';
import type { Cancel, Clock } from '../time/clock';
import type { Meters } from './meters';

/** A task, as far as a transaction cares. */
export interface Contributor {
  readonly offsets: readonly CommittedOffset[];
  readonly state: TaskState | undefined;
  readonly tallies?: Tallies;
}

export interface CommitterHost {
  readonly groupId: string;
  readonly clock: Clock;
  readonly meters: Meters;
  /** Tasks wait while the next transaction holds this much. */
  maxBytes(): number;
  membership(): Membership;
  /** Resolves after the rebalance that is going on. Rejects if our tasks did not stay ours throughout. */
  awaitRebalance(): Promise<void>;
  /** More work is at hand, so a larger transaction is worth the wait. */
  hasBacklog(): boolean;
  /** Runs beside the sends. A rejection keeps the transaction from committing. */
  verify(): Promise<void> | undefined;
  onCommitted(offsets: readonly CommittedOffset[]): void;
  /** There is room for more slices. */
  onRoom(): void;
  /** The committer is done for, and all that it holds is dropped. */
  onFailure(error: unknown, batches: readonly OutgoingBatch[]): void;
}

const BACKLOG_INTERVAL_MS = 100;
const LONGEST_INTERVAL_MS = 1000;

/** Gathers finished slices, and commits them in one transaction after another. */
export class Committer {
  /** Of the next transaction. */
  records = new OutgoingRecords();
  private state: 'idle' | 'committing' | 'closed' = 'idle';
  private contributors = new Set<Contributor>();
  private stateBytes = 0;
  private lastBegan = 0;
  private intervalMs = BACKLOG_INTERVAL_MS;
  private cancelTimer: Cancel | undefined;
  /** Waiting for all that was added before they asked. */
  private flushes: (() => void)[] = [];

  constructor(
    private readonly producer: LogProducer,
    private readonly host: CommitterHost,
  ) {}

  get isFull(): boolean {
    return this.records.byteLength + this.stateBytes >= this.host.maxBytes();
  }

  get isIdle(): boolean {
    return this.state === 'idle' && this.contributors.size === 0;
  }

  /** `stateBytes` is how much the contributor's finished state has grown. */
  add(contributor: Contributor, outputs: OutgoingRecords | undefined, stateBytes = 0): void {
    this.contributors.add(contributor);
    this.stateBytes += stateBytes;
    if (outputs && outputs !== this.records) this.records.absorb(outputs);
  }

  /** Commits if it is time to, or else sees to it that it will. */
  consider(): void {
    if (this.state !== 'idle') return;
    if (this.contributors.size === 0) {
      for (const resolve of this.flushes.splice(0)) resolve();
      return;
    }
    const { clock } = this.host;
    const waitMs = Math.min(this.lastBegan + this.intervalMs - clock.now(), this.intervalMs);
    if (waitMs <= 0 || this.isFull || this.flushes.length > 0 || !this.host.hasBacklog()) void this.commit();
    else {
      this.cancelTimer ??= clock.after(waitMs, () => {
        if (this.state === 'idle') void this.commit();
      });
    }
  }

  /** Resolves once all that was added is committed, and never if the committer fails first. */
  flush(): Promise<void> {
    return new Promise((resolve) => {
      this.flushes.push(resolve);
      this.consider();
    });
  }

  close(): void {
    this.state = 'closed';
    this.cancelTimer?.();
  }

  private async commit(): Promise<void> {
    const { producer, host, contributors, records } = this;
    const flushes = this.flushes.splice(0);
    this.state = 'committing';
    this.cancelTimer?.();
    this.cancelTimer = undefined;
    this.lastBegan = host.clock.now();
    this.contributors = new Set();
    this.records = new OutgoingRecords();
    this.stateBytes = 0;
    let batches: OutgoingBatch[] = [];
    try {
      // Also offsets that have not moved: the group fences a transaction only by its offsets, so timers need them too.
      const offsets = [...contributors].flatMap((contributor) => contributor.offsets);
      const sealed = [...contributors].flatMap(({ state }) => (state ? [state.seal()] : []));
      batches = [...sealed.flatMap((state) => state.batches), ...records.batches()];
      const counted = [...contributors].map(({ tallies }) => tallies?.seal());
      host.onRoom();
      const [baseOffsets] = await Promise.all([producer.produce(batches), this.sendOffsets(offsets), host.verify()]);
      if (this.isClosed()) return;
      await producer.end('commit');
      if (this.isClosed()) return;
      for (const state of sealed) state.confirm(baseOffsets.splice(0, state.batches.length));
      for (const confirm of counted) confirm?.();
      host.meters.onCommitted(batches, host.clock.now() - this.lastBegan);
      host.onCommitted(offsets);
      for (const resolve of flushes) resolve();
      if (producer.isSpent)
        throw new LogError('unavailable', 'A request went unanswered, and could land in the next transaction.');
    } catch (error) {
      if (this.isClosed()) return;
      this.close();
      return host.onFailure(error, batches);
    }
    // A slow broker gets fewer and larger transactions.
    this.intervalMs = Math.min(
      Math.max(BACKLOG_INTERVAL_MS, 2 * (host.clock.now() - this.lastBegan)),
      LONGEST_INTERVAL_MS,
    );
    for (const { bytes } of batches) giveBack(bytes);
    this.state = 'idle';
    host.onRoom();
    this.consider();
  }

  private async sendOffsets(offsets: readonly CommittedOffset[]): Promise<void> {
    for (;;) {
      try {
        return await this.producer.sendOffsets(this.host.groupId, this.host.membership(), offsets);
      } catch (error) {
        if (!isLogError(error, 'rebalancing', 'stale-generation') || this.isClosed()) throw error;
      }
      await this.host.awaitRebalance();
    }
  }

  private isClosed(): boolean {
    return this.state === 'closed';
  }
}
