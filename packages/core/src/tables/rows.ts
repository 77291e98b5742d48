import { ByteReader } from '../bytes/byte-reader';
import type { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import type { StepContext } from '../operators/define-operator';
import type { StateOptions } from '../operators/state-options';
import type { StreamRecord } from '../records/stream-record';
import { stateCodec } from '../state/state-codec';
import { store, type Store, type StoreDefinition } from '../state/store';

/** What flows out of a table. A `row` of `null` is a deletion. */
export interface Change<V> {
  readonly row: V | null;
  /** The row until now, if the table was asked to send it. */
  readonly before: V | null;
}

/** Puts a row's time before its bytes, and keeps it out of the value, so that a query or a migration gets the bare row. */
class TimedCodec<V> implements Codec<V> {
  readonly format = 'rxactly-row-1';
  /** Of the row that was just read, or is about to be written. */
  time = 0;
  private readonly reader = new ByteReader(Buffer.alloc(0));

  constructor(private readonly inner: Codec<V>) {}

  encode(row: V, out: ByteWriter): void {
    out.varint(this.time);
    this.inner.encode(row, out);
  }

  decode(bytes: Buffer, start: number, end: number): V {
    const { reader } = this;
    reader.bytes = bytes;
    reader.position = start;
    this.time = reader.varint();
    return this.inner.decode(bytes, reader.position, end);
  }
}

/** The store behind a table. */
export class RowStore<V> {
  readonly definition: StoreDefinition<V>;
  readonly codec: TimedCodec<V>;
  /** Set while building, by a step that needs `before`, which costs a read. */
  sendsBefore = false;

  constructor(options: StateOptions<V>) {
    this.codec = new TimedCodec(store(options).codec ?? stateCodec());
    this.definition = store({ ...options, codec: this.codec });
  }

  open(context: StepContext): Rows<V> {
    return new Rows(context.store(this.definition), this);
  }
}

/** One task's rows of a table, by the key of a record. */
export class Rows<V> {
  /** Of the row that `get` gave last, or -1 if there was none. */
  time = -1;

  constructor(
    private readonly stored: Store<V>,
    private readonly owner: RowStore<V>,
  ) {}

  get(record: StreamRecord<unknown, unknown>): V | null {
    const row = this.stored.get(record);
    this.time = row === undefined ? -1 : this.owner.codec.time;
    return row ?? null;
  }

  has(record: StreamRecord<unknown, unknown>): boolean {
    return this.stored.has(record);
  }

  /** Sets or deletes the row, and gives the record to emit. */
  put<K>(cause: StreamRecord<K, unknown>, row: V | null, time = cause.timestamp): StreamRecord<K, Change<V>> {
    const before = this.owner.sendsBefore ? this.get(cause) : null;
    this.owner.codec.time = time;
    if (row === null) this.stored.delete(cause);
    else this.stored.set(cause, checkRow(row));
    const change = cause.withValue({ row, before });
    return time === cause.timestamp ? change : change.withTimestamp(time);
  }
}

export function checkRow<V>(row: V): V {
  if (row === undefined) throw new TypeError('A row of a table is undefined. Give a value, or null to delete the row.');
  return row;
}
