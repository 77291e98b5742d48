import type { Input } from '../records/stream-record';

/** Records in the order of their offsets: a partition, or one lane of it. */
export interface Queue {
  /** All of its records below have been taken. */
  readonly position: number;
  peek(): Input | undefined;
  skip(): void;
  /** For a queue that reads on only when asked. */
  refill?(): void;
}

export interface Feed {
  readonly queues: readonly Queue[];
  /** Where the partition's committed records were last known to end. */
  readonly known: () => number;
  /** The task's own output comes back through it, so there is no waiting for what is on its way. */
  readonly isLoop: boolean;
}

export interface MergeSetting {
  /** Where each feed ends, once all that was sent to the app by now has got there. Nothing, if the task ends first. */
  readonly findEnds: () => Promise<readonly number[] | undefined>;
  /** `findEnds` also brings global tables up to date, so no record may go without it. */
  readonly needsEnds: boolean;
  readonly wake: () => void;
}

/**
 * Takes the oldest record of several queues, or the earlier queue's in a tie, so that a replay merges as the live run did.
 *
 * An empty queue may only seem so: its fetch is slow, its broker is down, or a transaction is open. So the merge goes in
 * rounds. A round notes which records are known, then finds where every partition ends. Whatever was sent before those
 * records lies below these ends, so that is merged, until the known records are used up.
 */
export class MergeByTime {
  private readonly queues: readonly Queue[];
  /** By queue, for the present round. */
  private known: readonly number[];
  private ends: readonly number[];
  private isAsking = false;
  /** At the last look, the round was waiting for an empty queue. */
  isAwaiting = false;

  constructor(
    private readonly feeds: readonly Feed[],
    private readonly setting: MergeSetting,
  ) {
    this.queues = feeds.flatMap(({ queues }) => queues);
    this.known = this.ends = this.queues.map(() => -1);
  }

  /** It can take nothing until other tasks have committed, so their commits must not be put off for its sake. */
  get isWaiting(): boolean {
    return this.isAsking;
  }

  take(): Input | undefined {
    const { queues, known, ends } = this;
    for (;;) {
      let oldest: Queue | undefined;
      let oldestInRound: Queue | undefined;
      let time = Infinity;
      let timeInRound = Infinity;
      let isAnyEmpty = false;
      let isAnyAwaited = false;
      let isRoundOn = false;
      for (let index = 0; index < queues.length; index++) {
        const queue = queues[index];
        const head = queue.peek();
        const position = head ? head.offset : queue.position;
        if (position < known[index]) isRoundOn = true;
        if (head === undefined) {
          isAnyEmpty = true;
          if (position < ends[index]) isAnyAwaited = true;
          continue;
        }
        if (head.timestamp < time) {
          oldest = queue;
          time = head.timestamp;
        }
        if (position < ends[index] && head.timestamp < timeInRound) {
          oldestInRound = queue;
          timeInRound = head.timestamp;
        }
      }
      this.isAwaiting = isRoundOn && isAnyAwaited;
      if (!isAnyEmpty && !this.setting.needsEnds) return takeFrom(oldest!);
      if (isRoundOn && !isAnyAwaited) return takeFrom(oldestInRound!);
      if (this.refill(isRoundOn)) continue;
      if (!isRoundOn && oldest) this.beginRound();
      return undefined;
    }
  }

  /** Lets each feed read on for its empty queue that is furthest back, and tells whether that changed anything. */
  private refill(isRoundOn: boolean): boolean {
    let hasMoved = false;
    for (const { queues } of this.feeds) {
      const end = isRoundOn ? this.ends[this.queues.indexOf(queues[0])] : Infinity;
      let last: Queue | undefined;
      for (const queue of queues) if (!queue.peek() && queue.position < (last?.position ?? end)) last = queue;
      if (!last?.refill) continue;
      const before = last.position;
      last.refill();
      hasMoved ||= last.position > before || last.peek() !== undefined;
    }
    return hasMoved;
  }

  private beginRound(): void {
    if (this.isAsking) return;
    this.isAsking = true;
    const { feeds } = this;
    const known = feeds.map((feed) => feed.known());
    void this.setting.findEnds().then((ends) => {
      if (!ends) return;
      const endOf = (index: number): number => Math.max(known[index], feeds[index].isLoop ? 0 : ends[index]);
      this.known = feeds.flatMap(({ queues }, index) => queues.map(() => known[index]));
      this.ends = feeds.flatMap(({ queues }, index) => queues.map(() => endOf(index)));
      this.isAsking = false;
      this.setting.wake();
    });
  }
}

export function takeFrom(queue: Queue): Input | undefined {
  const input = queue.peek();
  if (input) queue.skip();
  return input;
}
