import { ByteReader } from '../bytes/byte-reader';
import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { CodecError, ConfigError } from '../errors';
import type { TopicInfo } from '../log';
import { decoderOf } from '../records/decoder';
import type { RecordKey } from '../records/record-key';
import { type FlowRecord, Input, type SourcePartition } from '../records/stream-record';
import { NONE } from '../state/cache/arena';
import { Table } from '../state/cache/table';
import { DELETION } from '../state/copy';
import { Span } from '../state/keys/span';
import { checkTopic, type Codecs, type Topic } from '../topology/topic';

/** The latest row of each key of a whole topic, in every instance's memory. Give it to `join` or `leftJoin`. */
export interface GlobalTable<K, V> {
  readonly topic: Topic<K, V | null>;
}

export type MakeGlobalTable = <K, V>(topic: Topic<K, V>) => GlobalTable<K, NonNullable<V>>;

/** A topic is loaded once, however many steps ask for it. */
export function globalTableMaker(): MakeGlobalTable {
  const made = new Map<Topic, GlobalRows>();
  return ((topic: Topic) => made.get(topic) ?? made.set(topic, new GlobalRows(topic)).get(topic)) as MakeGlobalTable;
}

const MOST_BYTES = 1 << 30;
const UNREAD: Codec<unknown> = { format: 'unread', isNullable: true, decode: () => null, encode: () => {} };
const keyBytes = new ByteWriter();
const rowBytes = new ByteWriter();
const [key, row] = [new Span(), new Span()];

/**
 * Rows are kept as they were read, outside the JavaScript heap, and decoded at each look-up. So a step may change what
 * it gets, and a row that cannot be decoded fails only the records that ask for it.
 */
export class GlobalRows implements GlobalTable<unknown, unknown> {
  info!: TopicInfo;
  keyCodec!: Codec<unknown>;
  private readonly table = new Table();
  private source!: SourcePartition;
  private decodeKey!: (input: Input) => FlowRecord;
  private decodeRow!: (input: Input) => FlowRecord;

  constructor(readonly topic: Topic) {
    checkTopic('globalTable()', topic);
  }

  /** Takes the topic's codecs as they were prepared. */
  open(info: TopicInfo, codecs: Codecs<unknown, unknown>): void {
    this.info = info;
    this.source = { topic: info.name, topicId: info.id, partition: -1 };
    this.keyCodec = codecs.key;
    this.decodeKey = decoderOf({ key: codecs.key, value: UNREAD }, false);
    this.decodeRow = decoderOf(codecs, false);
  }

  /** Takes a record with a key. It may throw `NotReady`. */
  put(input: Input): void {
    const { table } = this;
    const { bytes, valueStart, valueLength, headersEnd } = input;
    const hash = this.encode(this.decodeKey(input).recordKey!);
    rowBytes.length = 0;
    rowBytes.varint(valueLength);
    rowBytes.copy(bytes, valueStart, headersEnd);
    table.put(key, hash, valueLength < 0 ? DELETION : row.point(rowBytes, 0, rowBytes.length));

    const { arena } = table;
    if (!table.isMostlyGarbage && arena.end <= MOST_BYTES * 1.25) return;
    table.sweep(arena.end, (entry) => !arena.isDeletion(entry), false);
    if (arena.end > MOST_BYTES) {
      throw new ConfigError(
        `Global table "${this.topic.name}" holds more than 1 GiB. Use table(), which is spread over the instances' disks.`,
      );
    }
  }

  get(of: RecordKey): unknown {
    const { arena } = this.table;
    const entry = this.table.find(key, this.encode(of));
    if (entry === NONE || arena.isDeletion(entry)) return null;
    const { bytes, start, length } = arena.value(entry, row);
    const reader = new ByteReader(bytes, start);
    const size = reader.varint();
    const at = reader.position;
    try {
      return this.decodeRow(new Input(this.source, -1, 0, bytes, 0, -1, at, size, at + size, start + length)).value;
    } catch (cause) {
      if (!(cause instanceof CodecError)) throw cause;
      throw new CodecError(`Its row of global table "${this.topic.name}" is bad. ${cause.message}`, { cause });
    }
  }

  /** Points `key` at the key's bytes in the table's own encoding, and gives their hash. */
  private encode(of: RecordKey): number {
    const { bytes, start, end } = of.bytesIn(this.keyCodec);
    keyBytes.length = 0;
    keyBytes.copy(bytes, Math.min(start + (this.keyCodec.framingBytes ?? 0), end), end);
    return key.point(keyBytes, 0, keyBytes.length).hash();
  }
}
