export interface Gap {
  readonly from: string;
  /** Excluded. */
  readonly to: string;
}

const MOST_GAPS = 4096;

/**
 * Ranges of keys in which all that the runs hold is deleted or replaced. Without them, each look at the head of a queue
 * would walk over everything that has left it.
 */
export class Gaps {
  private gaps: Gap[] = [];

  get isEmpty(): boolean {
    return this.gaps.length === 0;
  }

  /** The gap that a walk enters from this bound, upwards or downwards. */
  at(bound: string, reverse: boolean): Gap | undefined {
    const gap = this.gaps.at(this.firstEndingAt(bound));
    return gap && (reverse ? gap.from < bound : gap.from <= bound && bound < gap.to) ? gap : undefined;
  }

  add(from: string, to: string): void {
    const { gaps } = this;
    const first = this.firstEndingAt(from);
    let last = first;
    for (; last < gaps.length && gaps[last].from <= to; last++) {
      if (gaps[last].from < from) from = gaps[last].from;
      if (gaps[last].to > to) to = gaps[last].to;
    }
    gaps.splice(first, last - first, { from, to });
    if (gaps.length > MOST_GAPS) this.clear();
  }

  clear(): void {
    this.gaps = [];
  }

  private firstEndingAt(bound: string): number {
    let low = 0;
    for (let high = this.gaps.length; low < high;) {
      const middle = (low + high) >> 1;
      if (this.gaps[middle].to < bound) low = middle + 1;
      else high = middle;
    }
    return low;
  }
}
