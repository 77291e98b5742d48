import { ByteReader } from '../bytes/byte-reader';
import { varintSize, writeVarint } from '../bytes/byte-writer';
import { RecordHeaders } from '../records/headers';
import { type FlowRecord, Input } from '../records/stream-record';
import type { Receive } from './step';

const NAME = 'rxactly-lane';
const NAME_BYTES = Buffer.from(NAME);
/** The name and the value, each after a length of one byte. */
const HEADER_BYTES = 1 + NAME.length + 1 + 4;
const reader = new ByteReader(NAME_BYTES);

/** A record of a repartition topic, without the header that named its lane. */
export class LaneInput extends Input {
  lane = 0;
}

/** Puts the writing task's partition number in a first header. */
export function markingLane(partition: number, write: Receive): Receive {
  const value = Buffer.alloc(4);
  value.writeUInt32BE(partition);
  const mark = new RecordHeaders([[NAME, value]]);
  return (record: FlowRecord) => {
    const { entries } = record.headers;
    write(record.withHeaders(entries.length === 0 ? mark : new RecordHeaders([...mark.entries, ...entries])));
  };
}

/** The partition number of the task that wrote it, or -1 if it has no mark, as a dead letter that was sent back. */
export function writerOf({ bytes, headersStart, headersEnd }: Input): number {
  reader.bytes = bytes;
  reader.position = headersStart;
  if (headersEnd - headersStart <= HEADER_BYTES || reader.varint() < 1 || reader.varint() !== NAME.length) return -1;
  for (let index = 0; index < NAME.length; index++) if (bytes[reader.position++] !== NAME_BYTES[index]) return -1;
  return reader.varint() === 4 ? bytes.readUInt32BE(reader.position) : -1;
}

/** A copy, since a record that waits must not keep its whole chunk alive. */
export function copyForLane(input: Input, lane: number, isMarked: boolean): LaneInput {
  const { source, offset, timestamp, keyStart, keyLength, valueStart, valueLength, headersStart, headersEnd } = input;
  reader.bytes = input.bytes;
  reader.position = headersStart;
  const count = reader.varint() - (isMarked ? 1 : 0);
  const restStart = reader.position + (isMarked ? HEADER_BYTES : 0);
  const headersAt = headersStart - keyStart;
  const bytes = Buffer.allocUnsafe(headersAt + varintSize(count) + headersEnd - restStart);
  input.bytes.copy(bytes, 0, keyStart, headersStart);
  const restAt = writeVarint(bytes, headersAt, count);
  if (count > 0) input.bytes.copy(bytes, restAt, restStart, headersEnd);
  const spans = [0, keyLength, valueStart - keyStart, valueLength, headersAt, bytes.length] as const;
  const copy = new LaneInput(source, offset, timestamp, bytes, ...spans);
  copy.lane = lane;
  return copy;
}
