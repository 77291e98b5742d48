import { type HeadersInit, RecordHeaders } from './headers';
import { readHeaders } from './record-cursor';
import type { RecordKey } from './record-key';

/** A record on its way through a pipeline. It never changes: each step makes a new one. */
export interface StreamRecord<K, V> {
  /** `null` if the record has no key. */
  readonly key: K | null;
  readonly value: V;
  readonly timestamp: number;
  readonly headers: RecordHeaders;
  /** Where the input that caused this record was read. The offset is -1 if a timer caused it. */
  readonly topic: string;
  readonly partition: number;
  readonly offset: number;
  /** Counts from 1, and rises each time that `retryLater` tries the input again. */
  readonly attempt: number;
  withValue<R>(value: R): StreamRecord<K, R>;
  withTimestamp(timestamp: number): StreamRecord<K, V>;
  /** Replaces all headers. */
  withHeaders(headers: HeadersInit): StreamRecord<K, V>;
}

/** What a keyed step sees: a record with no key never reaches it. */
export interface KeyedRecord<K, V> extends StreamRecord<K, V> {
  readonly key: K;
}

export interface SourcePartition {
  readonly topic: string;
  readonly topicId: string;
  readonly partition: number;
}

const NO_BYTES = Buffer.alloc(0);

/** What a task handles as one: a fetched record, still in its buffer, or a timer. All of its effects count, or none. */
export class Input {
  constructor(
    readonly source: SourcePartition,
    readonly offset: number,
    readonly timestamp: number,
    readonly bytes: Buffer = NO_BYTES,
    /** A length of -1 is a null. */
    readonly keyStart = 0,
    readonly keyLength = -1,
    readonly valueStart = 0,
    readonly valueLength = -1,
    readonly headersStart = 0,
    readonly headersEnd = 0,
  ) {}

  /** The value, if it was decoded ahead with its neighbours. It is handed out once, since a step may change it. */
  decoded: unknown = undefined;

  /** For a timer, what tells it from every other, and is the same on a replay. */
  get timerId(): string | undefined {
    return undefined;
  }

  get attempt(): number {
    return 1;
  }

  /** An empty list of headers takes one byte. */
  get hasHeaders(): boolean {
    return this.headersEnd - this.headersStart > 1;
  }

  readHeaders(): RecordHeaders {
    return this.hasHeaders ? readHeaders(this.bytes, this.headersStart, this.headersEnd) : RecordHeaders.none;
  }
}

/** The one implementation of `StreamRecord`, with what the runtime needs beside it. */
export class FlowRecord<K = unknown, V = unknown> implements StreamRecord<K, V> {
  constructor(
    readonly input: Input,
    readonly recordKey: RecordKey<K> | null,
    readonly value: V,
    readonly timestamp: number,
    /** Undefined while they are still the input's, so that they can be passed on as bytes. */
    readonly ownHeaders: RecordHeaders | undefined,
  ) {}

  get key(): K | null {
    return this.recordKey && this.recordKey.value;
  }

  get headers(): RecordHeaders {
    return this.ownHeaders ?? this.input.readHeaders();
  }

  get topic(): string {
    return this.input.source.topic;
  }

  get partition(): number {
    return this.input.source.partition;
  }

  get offset(): number {
    return this.input.offset;
  }

  get attempt(): number {
    return this.input.attempt;
  }

  withValue<R>(value: R): FlowRecord<K, R> {
    return new FlowRecord(this.input, this.recordKey, value, this.timestamp, this.ownHeaders);
  }

  withTimestamp(timestamp: number): FlowRecord<K, V> {
    return new FlowRecord(this.input, this.recordKey, this.value, checkTimestamp(timestamp), this.ownHeaders);
  }

  withHeaders(headers: HeadersInit): FlowRecord<K, V> {
    return new FlowRecord(this.input, this.recordKey, this.value, this.timestamp, RecordHeaders.from(headers));
  }

  withKey<R>(key: RecordKey<R> | null): FlowRecord<R, V> {
    return new FlowRecord(this.input, key, this.value, this.timestamp, this.ownHeaders);
  }

  /** Getters are not copied by `JSON.stringify`, and the input's whole buffer must not be. */
  toJSON(): object {
    const { key, value, timestamp, topic, partition, offset } = this;
    return { key, value, timestamp, headers: this.headers.entries, topic, partition, offset };
  }

  [Symbol.for('nodejs.util.inspect.custom')](): object {
    return this.toJSON();
  }
}

/** Every record that the runtime hands out is a `FlowRecord`. */
export function flowOf<K, V>(record: StreamRecord<K, V>): FlowRecord<K, V> {
  return record as FlowRecord<K, V>;
}

const LATEST_TIMESTAMP = 2 ** 52;

export function checkTimestamp(timestamp: number): number {
  if (Number.isInteger(timestamp) && timestamp >= 0 && timestamp < LATEST_TIMESTAMP) return timestamp;
  throw new RangeError('A timestamp must be a whole number of milliseconds since 1970.');
}
