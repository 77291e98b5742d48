import { type ByteWriter, varintSize, writeVarint } from '../bytes/byte-writer';
import { nullValueError } from '../codecs/standalone';
import type { BatchWriter } from '../records/batch-writer';
import { writeHeaders } from '../records/headers';
import type { KeyBytes } from '../records/record-key';
import type { FlowRecord } from '../records/stream-record';
import type { Route } from './destinations';

/** Writes records straight into their batches. */
export class RecordEncoder {
  /** A length comes before its bytes, and is not known until they are written. The last one's size is the best guess. */
  private recordRoom = 1;
  private valueRoom = 1;

  /** Throws, and adds nothing, if the record cannot be encoded or its topic would refuse it. */
  write(route: Route, record: FlowRecord, key: KeyBytes | null, writer: BatchWriter): void {
    const { out } = writer;
    const start = out.length;
    try {
      this.encode(route, record, key, writer);
    } catch (error) {
      out.length = start;
      throw error;
    }
    if (!writer.isOverfull) return writer.countRecord(record.timestamp);
    out.length = start;
    writer.closeBatch();
    this.write(route, record, key, writer);
  }

  private encode(route: Route, record: FlowRecord, key: KeyBytes | null, writer: BatchWriter): void {
    const { value, timestamp, ownHeaders, input } = record;
    const { out } = writer;
    const { recordRoom, valueRoom } = this;
    const start = out.length;
    writer.writePrefix(timestamp, recordRoom);
    const bodyStart = out.length;

    out.varint(key ? key.end - key.start : -1);
    if (key) out.copy(key.bytes, key.start, key.end);

    if (value === null) {
      if (!route.value.isNullable) throw nullValueError();
      out.varint(-1);
    } else {
      const lengthAt = out.length;
      out.reserve(valueRoom);
      out.length += valueRoom;
      route.value.encode(value, out);
      this.valueRoom = putLength(out, lengthAt, valueRoom);
    }

    if (ownHeaders) writeHeaders(ownHeaders, out);
    else if (input.hasHeaders) out.copy(input.bytes, input.headersStart, input.headersEnd);
    else out.byte(0);

    route.destination.check(out.length - bodyStart, key !== null, timestamp);
    this.recordRoom = putLength(out, start, recordRoom);
  }
}

/** Writes the length of all that follows the room kept at `at`, and returns the room that it took. */
function putLength(out: ByteWriter, at: number, room: number): number {
  const length = out.length - at - room;
  const needed = varintSize(length);
  if (needed !== room) {
    out.reserve(needed);
    out.bytes.copyWithin(at + needed, at + room, out.length);
    out.length += needed - room;
  }
  writeVarint(out.bytes, at, length);
  return needed;
}
