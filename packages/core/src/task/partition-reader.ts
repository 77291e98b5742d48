import type { Codec } from '../codecs/codec';
import type { Chunk, Log } from '../log';
import { InputRuns } from '../records/input-runs';
import type { Input, SourcePartition } from '../records/stream-record';
import type { FetchBudget } from './fetch-budget';

export interface ReaderSetting {
  readonly log: Pick<Log, 'fetch'>;
  readonly budget: FetchBudget;
  readonly signal: AbortSignal;
  /** If given, it may decode values ahead. */
  readonly valueCodec?: Codec<unknown>;
  /** Records may wait for long, so they must not keep a whole response of many partitions alive. */
  readonly copiesChunks?: boolean;
  readonly onChunk: () => void;
  /** This many records are about to be taken. */
  readonly onRun?: (count: number) => void;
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
  private runs: InputRuns | undefined = undefined;
  private run: Input[] = [];
  private nextInRun = 0;
  private lastTimestamp: number | undefined = undefined;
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

  /** Of the next record. While a backlog is being fetched, that of the last one stands in. */
  get nextTimestamp(): number | undefined {
    return (
      this.head?.timestamp ?? this.ahead?.batches[0]?.maxTimestamp ?? (this.isBehind ? this.lastTimestamp : undefined)
    );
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
    if (this.nextInRun === this.run.length) {
      this.lastTimestamp = this.head?.timestamp ?? this.lastTimestamp;
      this.run = this.runs!.next();
      this.setting.onRun?.(this.run.length);
      this.nextInRun = 0;
    }
    if (this.nextInRun < this.run.length) this.head = this.run[this.nextInRun++];
    else {
      this.head = this.runs = undefined;
      this.fetchNext();
    }
  }

  private beginChunk(chunk: Chunk): void {
    this.runs = new InputRuns(this.source, chunk, this.current.nextOffset, this.setting.valueCodec);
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
      if (this.setting.copiesChunks) this.ahead = copyOf(this.ahead);
      return onChunk();
    }
  }

  private returnBudget(): void {
    if (!this.holdsBudget) return;
    this.holdsBudget = false;
    this.setting.budget.giveBack();
  }
}

function copyOf(chunk: Chunk): Chunk {
  const bytes = Buffer.concat(chunk.batches.map((batch) => batch.bytes.subarray(batch.start, batch.end)));
  chunk.release?.();
  let end = 0;
  return {
    ...chunk,
    release: undefined,
    batches: chunk.batches.map((batch) => ({ ...batch, bytes, start: end, end: (end += batch.end - batch.start) })),
  };
}
