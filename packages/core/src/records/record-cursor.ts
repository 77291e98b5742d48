import { ByteReader } from '../bytes/byte-reader';
import { type FetchedBatch, LogError, type TopicPartition } from '../log';
import { type Header, RecordHeaders } from './headers';

const NO_BYTES = Buffer.alloc(0);
/** An empty one takes two bytes, and a hundred times that once it is read. */
const MOST_HEADERS = 100_000;
const lastNames = Array.from({ length: 32 }, () => '');

/** Walks fetched records in place, allocating nothing. A key or value that is null has a length of -1. */
export class RecordCursor extends ByteReader {
  offset = -1;
  timestamp = 0;
  keyStart = 0;
  keyLength = -1;
  valueStart = 0;
  valueLength = -1;
  /** The headers run from here to `recordEnd`. */
  headersStart = 0;
  recordEnd = 0;
  private batch!: FetchedBatch;
  private nextBatch = 0;
  private left = 0;

  /** Skips the records below `fromOffset`. The `place` is for errors. */
  constructor(
    private readonly batches: readonly FetchedBatch[],
    private readonly fromOffset: number,
    private readonly place?: TopicPartition,
  ) {
    super(NO_BYTES);
  }

  /** Moves to the next record, and tells whether there is one. */
  next(): boolean {
    do {
      while (this.left === 0) {
        if (this.nextBatch === this.batches.length) return false;
        this.enter(this.batches[this.nextBatch++]);
      }
      this.left--;
      this.readRecord();
    } while (this.offset < this.fromOffset);
    return true;
  }

  private enter(batch: FetchedBatch): void {
    this.batch = batch;
    this.bytes = batch.bytes;
    this.recordEnd = batch.start;
    this.left = batch.count;
    this.offset = batch.baseOffset - 1;
  }

  private readRecord(): void {
    const { batch } = this;
    this.position = this.recordEnd;
    const size = this.varint();
    const end = this.position + size;
    this.position++; // attributes, which Kafka does not use
    const timestampDelta = this.varint();
    this.timestamp = batch.isAppendTime ? batch.maxTimestamp : batch.baseTimestamp + timestampDelta;
    const last = this.offset;
    this.offset = batch.baseOffset + this.varint();
    const keyLength = (this.keyLength = this.varint());
    this.keyStart = this.position;
    if (keyLength > 0) this.position += keyLength;
    const valueLength = (this.valueLength = this.varint());
    this.valueStart = this.position;
    this.headersStart = valueLength > 0 ? this.position + valueLength : this.position;
    this.recordEnd = end;
    if (this.headersStart >= end || end > batch.end || keyLength < -1 || valueLength < -1) throw this.malformed();
    // Either would drop records in silence.
    if (this.offset <= last || (this.left === 0 && end < batch.end)) throw this.malformed();
  }

  private malformed(): LogError {
    const { topic, partition } = this.place ?? {};
    const place = topic === undefined ? '' : ` of topic "${topic}", partition ${partition}`;
    const message = `The batch at offset ${this.batch.baseOffset}${place} holds a malformed record.`;
    return new LogError('unusable', message, { topic, partition });
  }
}

export function readHeaders(fetched: Buffer, start: number, end: number): RecordHeaders {
  // One copy for all the values, which a user may keep or change.
  const bytes = Buffer.allocUnsafe(end - start);
  fetched.copy(bytes, 0, start, end);
  const reader = new ByteReader(bytes);
  const entries: Header[] = [];
  const count = reader.varint();
  if (count > MOST_HEADERS) throw new LogError('unusable', 'A record has more than 100,000 headers.');
  for (let index = 0; index < count; index++) {
    const nameStart = skipField(reader);
    const name = nameStart < 0 ? '' : nameAt(index, bytes, nameStart, reader.position);
    const valueStart = skipField(reader);
    entries.push([name, valueStart < 0 ? null : bytes.subarray(valueStart, reader.position)]);
  }
  return entries.length === 0 ? RecordHeaders.none : new RecordHeaders(entries);
}

/** Gives where its bytes start, or -1 for a null. */
function skipField(reader: ByteReader): number {
  const length = reader.varint();
  const start = reader.position;
  reader.position += Math.max(length, 0);
  if (reader.position > reader.bytes.length) throw new LogError('unusable', 'A record has malformed headers.');
  return length < 0 ? -1 : start;
}

/** Records mostly have the names of the one before, in the same places. */
function nameAt(index: number, bytes: Buffer, start: number, end: number): string {
  const slot = index % lastNames.length;
  const last = lastNames[slot];
  let at = start;
  if (last.length === end - start)
    while (at < end && bytes[at] < 0x80 && bytes[at] === last.charCodeAt(at - start)) at++;
  return at > start && at === end ? last : (lastNames[slot] = bytes.toString('utf8', start, end));
}
