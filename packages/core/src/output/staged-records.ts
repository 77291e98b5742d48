import { ByteWriter, varintSize, writeVarint } from '../bytes/byte-writer';
import { nullValueError } from '../codecs/standalone';
import { type HeadersInit, RecordHeaders, writeHeaders } from '../records/headers';
import { RecordKey } from '../records/record-key';
import { checkTimestamp, FlowRecord, Input } from '../records/stream-record';
import { type Destination, partitionOfKey } from './destination';
import type { Route } from './destinations';
import type { OutgoingRecords } from './outgoing-records';

export interface NewRecord {
  readonly key?: unknown;
  readonly value: unknown;
  readonly timestamp: number;
  readonly headers?: HeadersInit;
}

const NO_INPUT = new Input({ topic: '', topicId: '', partition: -1 }, -1, 0);

/** Records that are encoded and placed, but can still be taken back. */
export class StagedRecords {
  count = 0;
  private readonly bodies = new ByteWriter(1024);
  private readonly destinations: Destination[] = [];
  /** Per record: where its body ends, its partition and its timestamp. */
  private numbers = new Float64Array(3 * 64);
  /** A length comes before its bytes, and is not known until they are written. The last one is the best guess. */
  private valueLengthBytes = 1;

  get byteLength(): number {
    return this.count === 0 ? 0 : this.numbers[3 * (this.count - 1)];
  }

  /** Throws, and adds nothing, if the record cannot be encoded or its topic would refuse it. Partition -1 leaves the choice to the topic. */
  add(route: Route, record: FlowRecord, partition: number): void {
    const { bodies } = this;
    const { destination } = route;
    const { recordKey, value, timestamp, ownHeaders, input } = record;
    const start = (bodies.length = this.byteLength);

    if (recordKey) {
      bodies.byte(0);
      recordKey.write(bodies, route.key);
      const keyStart = this.putLength(start, 1);
      if (partition < 0)
        partition = partitionOfKey(destination, bodies.bytes, keyStart, bodies.length, route.partitioner);
    } else bodies.varint(-1);

    if (value === null) {
      if (!route.value.isNullable) throw nullValueError();
      bodies.varint(-1);
    } else {
      const lengthAt = bodies.length;
      bodies.reserve(this.valueLengthBytes);
      bodies.length += this.valueLengthBytes;
      route.value.encode(value, bodies);
      this.valueLengthBytes = this.putLength(lengthAt, this.valueLengthBytes) - lengthAt;
    }

    if (ownHeaders) writeHeaders(ownHeaders, bodies);
    else if (input.hasHeaders) bodies.copy(input.bytes, input.headersStart, input.headersEnd);
    else bodies.byte(0);

    destination.check(bodies.length - start, recordKey !== null, timestamp);
    const at = 3 * this.count;
    if (at === this.numbers.length) this.growNumbers();
    this.numbers[at] = bodies.length;
    this.numbers[at + 1] = partition < 0 ? destination.partitionWithoutKey() : partition;
    this.numbers[at + 2] = timestamp;
    this.destinations[this.count++] = destination;
  }

  /** Adds a record that no input caused. */
  addNew(route: Route, { key, value, timestamp, headers }: NewRecord): void {
    const recordKey = key === null || key === undefined ? null : RecordKey.ofValue(route.key, key);
    this.add(
      route,
      new FlowRecord(NO_INPUT, recordKey, value, checkTimestamp(timestamp), RecordHeaders.from(headers)),
      -1,
    );
  }

  copyTo(outgoing: OutgoingRecords): void {
    const { numbers, destinations, bodies } = this;
    for (let index = 0, start = 0; index < this.count; index++) {
      const end = numbers[3 * index] | 0;
      outgoing
        .writer(destinations[index], numbers[3 * index + 1] | 0)
        .append(numbers[3 * index + 2], bodies, start, end);
      start = end;
    }
  }

  /** Writes the length of all that follows the room kept at `at`, and returns where those bytes now start. */
  private putLength(at: number, room: number): number {
    const { bodies } = this;
    const length = bodies.length - at - room;
    const needed = varintSize(length);
    if (needed !== room) {
      bodies.reserve(needed);
      bodies.bytes.copyWithin(at + needed, at + room, bodies.length);
      bodies.length += needed - room;
    }
    return writeVarint(bodies.bytes, at, length);
  }

  private growNumbers(): void {
    const larger = new Float64Array(2 * this.numbers.length);
    larger.set(this.numbers);
    this.numbers = larger;
  }
}
