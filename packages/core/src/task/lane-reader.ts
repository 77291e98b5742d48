import type { Input, SourcePartition } from '../records/stream-record';
import { sharedAbortController } from '../abort-controller';
import type { Store } from '../state/store';
import { Fifo } from './fifo';
import { copyForLane, LaneInput, writerOf } from './lane-header';
import type { Queue } from './merge-by-time';
import { PartitionReader, type ReaderSetting } from './partition-reader';
import type { Reader } from './task-inputs';

/** For all lanes of a partition. What does not fit is read again when its turn comes. */
const BUFFER_BYTES = 16 << 20;
const LEAST_LANE_BYTES = 64 << 10;
/** About what the objects around a record's bytes take. */
const INPUT_BYTES = 300;

/** The records that one upstream task wrote, in its order. */
class Lane implements Queue {
  readonly records = new Fifo<LaneInput>();
  bytes = 0;
  /** It takes its records from what is being read now. */
  isFollowing = true;

  constructor(
    private readonly owner: LaneReader,
    /** Its records below are taken or buffered. While it follows, so are those that the reader has passed. */
    public resumeAt: number,
  ) {}

  get readUpTo(): number {
    return this.isFollowing ? Math.max(this.resumeAt, this.owner.cursor) : this.resumeAt;
  }

  get position(): number {
    return this.records.at(0)?.offset ?? this.readUpTo;
  }

  peek(): Input | undefined {
    return this.records.at(0);
  }

  skip(): void {
    this.bytes -= this.records.shift()!.bytes.length + INPUT_BYTES;
  }

  refill(): void {
    this.owner.readFor(this);
  }
}

/**
 * Reads a partition of a repartition topic as one lane per upstream task. On a backlog those tasks run far apart in
 * time, so the lanes have to be merged as topics are. The committed offset is that of the lane furthest back, and a
 * store tells how far the others are.
 */
export class LaneReader implements Reader {
  readonly lanes: readonly Lane[];
  private readonly laneBytes: number;
  private reader!: PartitionReader;
  private reading: AbortController | undefined;
  /** What the readers before this one knew. */
  private known = { stableOffset: -1, endOffset: -1 };
  private saved: readonly number[] | undefined;

  constructor(
    readonly source: SourcePartition,
    start: { readonly offset: number; readonly leaderEpoch: number },
    writers: number,
    private readonly progress: Store<readonly number[]>,
    private readonly setting: ReaderSetting,
  ) {
    this.saved = progress.get(0);
    const offsets = this.saved ?? Array<number>(writers).fill(0);
    this.lanes = offsets.map((offset) => new Lane(this, Math.max(offset, start.offset)));
    this.laneBytes = Math.max(BUFFER_BYTES / offsets.length, LEAST_LANE_BYTES);
    setting.signal.addEventListener('abort', () => this.reading!.abort());
    this.readFrom(start);
  }

  get cursor(): number {
    return this.reader.position;
  }

  get position(): number {
    return Math.min(...this.lanes.map((lane) => lane.position));
  }

  get stableOffset(): number {
    return Math.max(this.known.stableOffset, this.reader.stableOffset);
  }

  get endOffset(): number {
    return Math.max(this.known.endOffset, this.reader.endOffset);
  }

  get isBehind(): boolean {
    return this.reader.isBehind;
  }

  get nextTimestamp(): number | undefined {
    const times = this.lanes.flatMap((lane) => lane.peek()?.timestamp ?? []);
    return times.length > 0 ? Math.min(...times) : this.reader.nextTimestamp;
  }

  leaderEpochBefore(offset: number): number {
    return this.reader.leaderEpochBefore(offset);
  }

  peek(): Input | undefined {
    return this.reader.peek();
  }

  /** Reads what is at hand until the lane has a record. The other lanes keep theirs, as far as they have room. */
  readFor(wanting: Lane): void {
    const { lanes, setting } = this;
    if (!wanting.isFollowing || (wanting.resumeAt > this.reader.fetchOffset && !this.reader.peek())) this.seek(wanting);
    for (let input; wanting.records.size === 0 && (input = this.reader.peek()); this.reader.skip()) {
      const writer = writerOf(input);
      const index = Math.max(writer, 0) % lanes.length;
      const lane = lanes[index];
      if (!lane.isFollowing || input.offset < lane.resumeAt) continue;
      if (lane.bytes >= this.laneBytes) {
        lane.isFollowing = false;
        lane.resumeAt = input.offset;
        continue;
      }
      const copy = copyForLane(input, index, writer >= 0);
      lane.records.push(copy);
      lane.bytes += copy.bytes.length + INPUT_BYTES;
      setting.onRun?.(1);
    }
  }

  /** Notes in the open slice how far each lane is done. Gives the offset to commit, and whether the note changed. */
  save(unfinished: Iterable<Input>): { offset: number; hasChanged: boolean } {
    const offsets = this.lanes.map((lane) => lane.position);
    for (const input of unfinished) {
      if (input instanceof LaneInput && input.source === this.source)
        offsets[input.lane] = Math.min(offsets[input.lane], input.offset);
    }
    const offset = Math.min(...offsets);
    const note = offsets.some((other) => other > offset) ? offsets : undefined;
    const hasChanged = String(note) !== String(this.saved);
    if (hasChanged && note) this.progress.set(0, note);
    else if (hasChanged) this.progress.delete(0);
    this.saved = note;
    return { offset, hasChanged };
  }

  private seek({ readUpTo: offset }: Lane): void {
    for (const lane of this.lanes) {
      lane.resumeAt = lane.readUpTo;
      lane.isFollowing = lane.resumeAt >= offset;
    }
    this.known = { stableOffset: this.stableOffset, endOffset: this.endOffset };
    this.readFrom({ offset, leaderEpoch: -1 });
  }

  private readFrom(start: { readonly offset: number; readonly leaderEpoch: number }): void {
    this.reading?.abort();
    const { signal } = (this.reading = sharedAbortController());
    const setting = { ...this.setting, signal, valueCodec: undefined, onRun: undefined };
    this.reader = new PartitionReader(this.source, start, setting);
  }
}
