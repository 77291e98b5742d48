import { ByteWriter, varintSize, writeVarint } from '../bytes/byte-writer';
import { BATCH_HEADER_BYTES, type OutgoingBatch } from '../log';

/** The most that a record's size, attributes, timestamp and offset take. */
const RECORD_PREFIX_BYTES = 5 + 1 + 10 + 5;

/** The largest record body (key, value and headers, with their lengths) that fits a batch of this size. */
export function largestBody(maxBatchBytes: number): number {
  return maxBatchBytes - BATCH_HEADER_BYTES - RECORD_PREFIX_BYTES;
}

/** Packs records for one partition into batches of a bounded size. */
export class BatchWriter {
  /** The last savepoint of its owner that `save` was called for. */
  savepoint = -1;
  private readonly closed: Omit<OutgoingBatch, 'bytes'>[] = [];
  private start = 0;
  private count = 0;
  private baseTimestamp = 0;
  private maxTimestamp = 0;
  private readonly saved = { length: 0, closed: 0, count: 0, maxTimestamp: 0 };

  constructor(
    readonly topic: string,
    readonly partition: number,
    private readonly maxBatchBytes: number,
    readonly out = new ByteWriter(),
  ) {}

  /** The body is the record's key, value and headers, each with its length, as Kafka encodes them. */
  append(timestamp: number, body: ByteWriter, start: number, end: number): void {
    let to = this.appendBlank(timestamp, end - start);
    const { bytes, view } = this.out;
    if (end - start > 256) return bytes.set(body.bytes.subarray(start, end), to);
    const source = body.view;
    let from = start;
    for (; from + 4 <= end; from += 4, to += 4) view.setInt32(to, source.getInt32(from, true), true);
    while (from < end) bytes[to++] = source.getUint8(from++);
  }

  /** Adds a record whose body the caller writes, and gives its place in `out`. */
  appendBlank(timestamp: number, bodyLength: number): number {
    const { out } = this;
    if (out.length - this.start + bodyLength > largestBody(this.maxBatchBytes)) this.closeBatch();
    out.varint(1 + varintSize(this.deltaOf(timestamp)) + varintSize(this.count) + bodyLength);
    this.writePrefix(timestamp, 0);
    out.reserve(bodyLength);
    out.length += bodyLength;
    this.countRecord(timestamp);
    return out.length - bodyLength;
  }

  /** Begins a record that is written in place: room for its size, and what comes before its body. */
  writePrefix(timestamp: number, room: number): void {
    const { out } = this;
    out.reserve(RECORD_PREFIX_BYTES);
    const { bytes } = out;
    const at = out.length + room;
    bytes[at] = 0;
    out.length = writeVarint(bytes, writeVarint(bytes, at + 1, this.deltaOf(timestamp)), this.count);
  }

  /** Whether what was written in place has made the batch too large, and would fit an empty one. */
  get isOverfull(): boolean {
    return this.count > 0 && this.out.length - this.start > this.maxBatchBytes - BATCH_HEADER_BYTES;
  }

  countRecord(timestamp: number): void {
    if (this.count++ === 0) this.baseTimestamp = this.maxTimestamp = timestamp;
    else if (timestamp > this.maxTimestamp) this.maxTimestamp = timestamp;
  }

  save(): void {
    const { saved } = this;
    saved.length = this.out.length;
    saved.closed = this.closed.length;
    saved.count = this.count;
    saved.maxTimestamp = this.maxTimestamp;
  }

  /** Takes back the records since `save`. */
  restore(): void {
    const { saved } = this;
    const [reopened] = this.closed.splice(saved.closed);
    if (reopened) ({ start: this.start, baseTimestamp: this.baseTimestamp } = reopened);
    this.out.length = saved.length;
    this.count = saved.count;
    this.maxTimestamp = saved.maxTimestamp;
  }

  /** Nothing may be appended afterwards. */
  finish(): OutgoingBatch[] {
    this.closeBatch();
    return this.closed.map((batch) => ({ ...batch, bytes: this.out.bytes }));
  }

  closeBatch(): void {
    if (this.count === 0) return;
    const { topic, partition, start, count, baseTimestamp, maxTimestamp } = this;
    this.closed.push({ topic, partition, start, end: this.out.length, count, baseTimestamp, maxTimestamp });
    this.start = this.out.length;
    this.count = 0;
  }

  private deltaOf(timestamp: number): number {
    return this.count === 0 ? 0 : timestamp - this.baseTimestamp;
  }
}
