import { Span } from '../keys/span';
import type { Catalog, StoredRun, SummaryHolder } from './catalog';
import { RunCursor } from './run-cursor';
import { SegmentIndex } from './segment-index';
import type { Summary } from './summary';

/** Entries on the disk in key order, which never change. A run is made of segments, and a segment of blocks. */
export class Run {
  readonly segments: SegmentIndex;
  readonly lastKey: Span;
  private readonly holders: SummaryHolder[];
  private ownCursor: RunCursor | undefined = undefined;

  constructor(
    readonly stored: StoredRun,
    readonly catalog: Catalog,
  ) {
    this.segments = new SegmentIndex(stored.segments.map((segment) => segment.firstKey));
    this.lastKey = Span.ofText(stored.lastKey);
    this.holders = stored.segments.map(({ id }) => ({ id, summary: undefined }));
  }

  summary(segment: number): Summary {
    const holder = this.holders[segment];
    return holder.summary ?? this.catalog.loadSummary(holder);
  }

  mayHold(key: Span, hash: number): boolean {
    const segment = this.segments.find(key, true);
    return segment >= 0 && this.summary(segment).mayHold(hash);
  }

  /** The value or the deletion, valid until the next call. */
  find(key: Span, hash: number): Span | undefined {
    if (!this.mayHold(key, hash)) return undefined;
    const cursor = (this.ownCursor ??= new RunCursor(this));
    return cursor.seek(key) && cursor.key.compare(key) === 0 ? cursor.value : undefined;
  }

  freeMemory(): void {
    for (const holder of this.holders) this.catalog.dropSummary(holder);
    this.ownCursor = undefined;
  }
}
