import type { Chunk, Log } from '../log';
import { RecordCursor } from '../records/record-cursor';
import { Input, type SourcePartition } from '../records/stream-record';
import type { FetchBudget } from './fetch-budget';

export interface ReaderSetting {
  readonly log: Log;
  readonly budget: FetchBudget;
  readonly signal: AbortSignal;
  readonly onChunk: () => void;
  /** Tells whether the fetch should be made again. */
  readonly onError: (error: unknown, reader: PartitionReader) => Promise<boolean>;
}

type ChunkEnd = Pick<Chunk, 'nextOffset' | 'leaderEpoch'>;

/** Reads one partition: a chunk at hand, and the next on its way. */
export class PartitionReader {
  /** Committed records exist that are not fetched, or that is not yet known. */
  isBehind = true;
  stableOffset = -1;
  endOffset = -1;
  private head: Input | undefined = undefined;
  private cursor: RecordCursor | undefined = undefined;
  private current: ChunkEnd;
  private ahead: Chunk | undefined = undefined;
  private isFetching = false;
  /** For the chunk that is on its way or `ahead`. */
  private holdsBudget = false;

  constructor(
    readonly source: SourcePartition,
    start: { readonly offset: number; readonly leaderEpoch: number },
    private readonly setting: ReaderSetting,
  ) {
    this.current = { nextOffset: start.offset, leaderEpoch: start.leaderEpoch };
    setting.signal.addEventListener('abort', () => this.returnBudget());
    this.fetchNext();
  }

  /** Everything below has been taken, markers included. */
  get position(): number {
    return this.head ? this.head.offset : this.current.nextOffset;
  }

  get fetchOffset(): number {
    return this.current.nextOffset;
  }

  /** It is known only at the end of a chunk. */
  leaderEpochBefore(offset: number): number {
    return offset === this.current.nextOffset ? this.current.leaderEpoch : -1;
  }

  /** The next record, if one is at hand. */
  peek(): Input | undefined {
    if (this.head === undefined && this.ahead) this.beginChunk(this.ahead);
    return this.head;
  }

  /** Moves past the record that `peek` gave. */
  skip(): void {
    const at = this.cursor!;
    if (at.next()) {
      const { offset, timestamp, bytes, keyStart, keyLength, valueStart, valueLength, headersStart, recordEnd } = at;
      this.head = new Input(
        this.source,
        offset,
        timestamp,
        bytes,
        keyStart,
        keyLength,
        valueStart,
        valueLength,
        headersStart,
        recordEnd,
      );
    } else {
      this.head = this.cursor = undefined;
      this.fetchNext();
    }
  }

  private beginChunk(chunk: Chunk): void {
    this.cursor = new RecordCursor(chunk.batches, this.current.nextOffset);
    this.current = { nextOffset: chunk.nextOffset, leaderEpoch: chunk.leaderEpoch };
    this.ahead = undefined;
    this.returnBudget();
    this.skip();
    this.fetchNext();
  }

  private fetchNext(): void {
    const { budget, signal } = this.setting;
    if (this.isFetching || this.ahead || signal.aborted) return;
    const granted = (): void => {
      this.holdsBudget = true;
      if (signal.aborted) queueMicrotask(() => this.returnBudget());
      else void this.fetch();
    };
    if (this.isBehind && this.head && !budget.takeSpare()) return;
    this.isFetching = true;
    // A partition that has caught up waits for a long time and then gets little, so it is not counted.
    if (!this.isBehind) void this.fetch();
    else if (this.head) granted();
    else budget.take(granted);
  }

  private async fetch(): Promise<void> {
    const { log, signal, onChunk, onError } = this.setting;
    const { nextOffset: offset, leaderEpoch } = this.current;
    while (!signal.aborted) {
      try {
        this.ahead = await log.fetch({
          ...this.source,
          offset,
          leaderEpoch: leaderEpoch < 0 ? undefined : leaderEpoch,
          wait: !this.isBehind,
          knownEndOffset: this.endOffset,
          signal,
        });
      } catch (error) {
        if (signal.aborted || !(await onError(error, this))) return;
        continue;
      }
      ({ stableOffset: this.stableOffset, endOffset: this.endOffset } = this.ahead);
      this.isBehind = this.ahead.nextOffset < this.stableOffset;
      this.isFetching = false;
      return onChunk();
    }
  }

  private returnBudget(): void {
    if (!this.holdsBudget) return;
    this.holdsBudget = false;
    this.setting.budget.giveBack();
  }
}
