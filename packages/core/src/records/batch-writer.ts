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
  private readonly closed: Omit<OutgoingBatch, 'bytes'>[] = [];
  private start = 0;
  private count = 0;
  private baseTimestamp = 0;
  private maxTimestamp = 0;

  constructor(
    readonly topic: string,
    readonly partition: number,
    private readonly maxBatchBytes: number,
    readonly out = new ByteWriter(),
  ) {}

  /** The body is the record's key, value and headers, each with its length, as Kafka encodes them. */
  append(timestamp: number, body: ByteWriter, start: number, end: number): void {
    const { out } = this;
    const bodyLength = end - start;
    if (out.length - this.start + bodyLength > largestBody(this.maxBatchBytes)) this.closeBatch();
    if (this.count === 0) this.baseTimestamp = this.maxTimestamp = timestamp;
    else if (timestamp > this.maxTimestamp) this.maxTimestamp = timestamp;
    const timestampDelta = timestamp - this.baseTimestamp;

    out.reserve(RECORD_PREFIX_BYTES + bodyLength);
    const { bytes, view } = out;
    let to = writeVarint(bytes, out.length, 1 + varintSize(timestampDelta) + varintSize(this.count) + bodyLength);
    bytes[to++] = 0;
    to = writeVarint(bytes, to, timestampDelta);
    to = writeVarint(bytes, to, this.count++);
    out.length = to + bodyLength;
    if (bodyLength > 256) return bytes.set(body.bytes.subarray(start, end), to);
    const source = body.view;
    let from = start;
    for (; from + 4 <= end; from += 4, to += 4) view.setInt32(to, source.getInt32(from, true), true);
    while (from < end) bytes[to++] = source.getUint8(from++);
  }

  /** Nothing may be appended afterwards. */
  finish(): OutgoingBatch[] {
    this.closeBatch();
    return this.closed.map((batch) => ({ ...batch, bytes: this.out.bytes }));
  }

  private closeBatch(): void {
    if (this.count === 0) return;
    const { topic, partition, start, count, baseTimestamp, maxTimestamp } = this;
    this.closed.push({ topic, partition, start, end: this.out.length, count, baseTimestamp, maxTimestamp });
    this.start = this.out.length;
    this.count = 0;
  }
}
