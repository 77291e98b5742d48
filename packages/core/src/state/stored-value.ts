import { ByteReader } from '../bytes/byte-reader';
import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { ConfigError } from '../errors';
import { Span } from './keys/span';
import { isList, recordKeyOf } from './keys/store-key';
import { stateCodec } from './state-codec';
import type { StoreDefinition, StoreKey } from './store';

const HAS_TIME = 1;
const HAS_FRAMES = 2;
const IS_NULL = 4;
const FLAG_BITS = 3;

const reader = new ByteReader(Buffer.alloc(0));
const framedKey = new ByteWriter();
const frames = new ByteWriter();
const framesSpan = new Span();

/** A value's bytes: its version and flags, the time that it was set, its keys' framing, then what the codec wrote. */
export class ValueFormat<V> {
  private readonly codec: Codec<V>;

  constructor(
    private readonly definition: StoreDefinition<V>,
    private readonly framingBytes: number,
  ) {
    this.codec = definition.codec ?? stateCodec();
  }

  write(key: StoreKey, value: V, time: number | undefined, out: ByteWriter): void {
    const isNull = value === null && this.codec.isNullable === true;
    const hasFrames = this.framingBytes > 0;
    const flags = (time === undefined ? 0 : HAS_TIME) | (hasFrames ? HAS_FRAMES : 0) | (isNull ? IS_NULL : 0);
    out.varint((this.definition.version << FLAG_BITS) | flags);
    if (time !== undefined) {
      out.reserve(8);
      out.view.setFloat64(out.length, time, true);
      out.length += 8;
    }
    if (hasFrames) this.writeFrames(key, out);
    if (!isNull) this.codec.encode(value, out);
  }

  read(stored: Span): V {
    const head = readHead(stored);
    if (head & HAS_FRAMES) skipFrames();
    const value =
      head & IS_NULL ? null : this.codec.decode(stored.bytes, reader.position, stored.start + stored.length);
    const version = head >> FLAG_BITS;
    return version === this.definition.version ? (value as V) : this.migrate(value, version);
  }

  private migrate(value: unknown, stored: number): V {
    const { name, version, migrate } = this.definition;
    if (stored < version && migrate) return migrate(value, stored);
    throw new ConfigError(
      `Store "${name}" is at version ${version}, but holds a value of version ${stored}. ` +
        (stored < version ? 'Give it a migrate function.' : 'Run the release that wrote it, or a later one.'),
    );
  }

  /** Keys are stored without their framing, such as a schema id, yet cannot be decoded without it. */
  private writeFrames(key: StoreKey, out: ByteWriter): void {
    frames.length = 0;
    for (const part of isList(key) ? key : [key]) {
      const recordKey = recordKeyOf(part);
      framedKey.length = 0;
      recordKey?.write(framedKey);
      if (recordKey)
        for (let at = 0; at < this.framingBytes; at++) frames.byte(at < framedKey.length ? framedKey.bytes[at] : 0);
    }
    out.varint(frames.length);
    out.copy(frames.bytes, 0, frames.length);
  }
}

/** Infinity for a value that was set while its store had no expiry. */
export function timeOf(stored: Span): number {
  return readHead(stored) & HAS_TIME ? stored.view.getFloat64(reader.position - 8, true) : Infinity;
}

export function framesOf(stored: Span): Span | undefined {
  if (!(readHead(stored) & HAS_FRAMES)) return undefined;
  const length = skipFrames();
  return framesSpan.point(stored, reader.position - length, length);
}

/** Leaves the reader after the time. */
function readHead(stored: Span): number {
  reader.bytes = stored.bytes;
  reader.position = stored.start;
  const head = reader.varint();
  if (head & HAS_TIME) reader.position += 8;
  return head;
}

function skipFrames(): number {
  const length = reader.varint();
  reader.position += length;
  return length;
}
