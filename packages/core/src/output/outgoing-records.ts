import { ByteWriter, varintSize } from '../bytes/byte-writer';
import type { OutgoingBatch } from '../log';
import { BatchWriter } from '../records/batch-writer';
import { type HeadersInit, RecordHeaders } from '../records/headers';
import { RecordCursor } from '../records/record-cursor';
import { RecordKey } from '../records/record-key';
import { checkTimestamp, FlowRecord, Input } from '../records/stream-record';
import { type Destination, partitionOfKey } from './destination';
import type { Route } from './destinations';
import { RecordEncoder } from './record-encoder';

export interface NewRecord {
  readonly key?: unknown;
  readonly value: unknown;
  readonly timestamp: number;
  readonly headers?: HeadersInit;
}

const NO_INPUT = new Input({ topic: '', topicId: '', partition: -1 }, -1, 0);

/** Records in batches by partition, of which the latest can be taken back. */
export class OutgoingRecords {
  byteLength = 0;
  private readonly writers = new Map<Destination, BatchWriter[]>();
  private lastDestination: Destination | undefined = undefined;
  private lastWriters: BatchWriter[] = [];
  private readonly encoder = new RecordEncoder();
  private savepoints = 0;
  private savedBytes = 0;
  /** The first `changedCount` of them were written since the savepoint. */
  private readonly changed: BatchWriter[] = [];
  private changedCount = 0;

  /** Throws, and adds nothing, if the topic would refuse the record. Partition -1 leaves the choice to the topic. */
  add(route: Route, record: FlowRecord, partition: number): void {
    const { destination } = route;
    const key = record.recordKey && record.recordKey.bytesIn(route.key);
    if (partition < 0) {
      partition = key
        ? partitionOfKey(destination, key.bytes, key.start, key.end, route.partitioner)
        : destination.partitionWithoutKey();
    }
    const writer = this.writer(destination, partition);
    const before = writer.out.length;
    this.encoder.write(route, record, key, writer);
    this.byteLength += writer.out.length - before;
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

  /** Adds all of the other's records. */
  absorb(other: OutgoingRecords): void {
    for (const [destination, sources] of other.writers) {
      sources.forEach((source) => {
        const writer = this.writer(destination, source.partition);
        const batches = source.finish().map((batch) => ({ ...batch, baseOffset: 0, isAppendTime: false }));
        for (const at = new RecordCursor(batches, 0); at.next();) {
          writer.append(at.timestamp, source.out, at.keyStart - varintSize(at.keyLength), at.recordEnd);
        }
      });
    }
    this.byteLength += other.byteLength;
  }

  savepoint(): void {
    this.savepoints++;
    this.savedBytes = this.byteLength;
    this.changedCount = 0;
  }

  rollBack(): void {
    for (let index = 0; index < this.changedCount; index++) this.changed[index].restore();
    this.byteLength = this.savedBytes;
  }

  batches(): OutgoingBatch[] {
    return [...this.writers.values()].flat().flatMap((writer) => writer.finish());
  }

  private writer(destination: Destination, partition: number): BatchWriter {
    if (destination !== this.lastDestination) {
      if (!this.writers.has(destination)) this.writers.set(destination, []);
      this.lastDestination = destination;
      this.lastWriters = this.writers.get(destination)!;
    }
    const writer = (this.lastWriters[partition] ??= this.newWriter(destination, partition));
    if (writer.savepoint !== this.savepoints) {
      writer.savepoint = this.savepoints;
      writer.save();
      this.changed[this.changedCount++] = writer;
    }
    return writer;
  }

  private newWriter({ name, maxBatchBytes }: Destination, partition: number): BatchWriter {
    return new BatchWriter(name, partition, maxBatchBytes, new ByteWriter(256, true));
  }
}
