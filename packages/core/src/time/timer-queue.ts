export interface QueuedTimer {
  readonly due: number;
  readonly order: number;
  /** Unset to cancel. */
  callback: (() => void) | undefined;
}

/** A binary heap of timers. Those due at one time come out in the order in which they went in. */
export class TimerQueue {
  private readonly heap: QueuedTimer[] = [];
  private added = 0;

  add(due: number, callback: () => void): QueuedTimer {
    const { heap } = this;
    const timer = { due, order: this.added++, callback };
    let at = heap.length;
    for (let parent; at > 0 && isBefore(timer, heap[(parent = (at - 1) >> 1)]); at = parent) heap[at] = heap[parent];
    heap[at] = timer;
    return timer;
  }

  /** The earliest that is not cancelled. */
  first(): QueuedTimer | undefined {
    while (this.heap.length > 0 && !this.heap[0].callback) this.removeFirst();
    return this.heap[0];
  }

  private removeFirst(): void {
    const { heap } = this;
    const last = heap.pop()!;
    if (heap.length === 0) return;
    let at = 0;
    for (let child = 1; child < heap.length; at = child, child = 2 * at + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (isBefore(last, heap[child])) break;
      heap[at] = heap[child];
    }
    heap[at] = last;
  }
}

function isBefore(a: QueuedTimer, b: QueuedTimer): boolean {
  return a.due < b.due || (a.due === b.due && a.order < b.order);
}
