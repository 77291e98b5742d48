import { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import { LogError } from '@rxactly/core/log/index';

/** How one value looks on the wire. Unless named `classic`, these are the encodings of Kafka's flexible versions. */
export interface Wire<T> {
  write(out: MessageWriter, value: T): void;
  read(input: MessageReader): T;
}

export type ValueOf<W> = W extends Wire<infer T> ? T : never;
type Fields = Record<string, Wire<unknown>>;
type Values<F extends Fields> = { readonly [K in keyof F]: ValueOf<F[K]> };

/** Below this, a copy costs less than one more piece to send. */
const LARGE_PIECE = 4096;

/** Builds a message as a list of pieces, so that large record batches are sent from where they are. */
export class MessageWriter extends ByteWriter {
  private readonly spliced: { at: number; piece: Buffer }[] = [];

  /** Makes room for that many bytes and returns where they start. It may replace `bytes` and `view`. */
  claim(count: number): number {
    this.reserve(count);
    return (this.length += count) - count;
  }

  unsignedVarint(value: number): void {
    for (; value > 0x7f; value >>>= 7) this.byte(value | 0x80);
    this.byte(value);
  }

  piece(piece: Buffer): void {
    if (piece.length < LARGE_PIECE) this.copy(piece);
    else this.spliced.push({ at: this.length, piece });
  }

  pieces(): Buffer[] {
    const pieces: Buffer[] = [];
    let from = 0;
    for (const { at, piece } of this.spliced) pieces.push(this.bytes.subarray(from, (from = at)), piece);
    pieces.push(this.bytes.subarray(from, this.length));
    return pieces;
  }
}

export class MessageReader {
  private position = 0;

  constructor(readonly bytes: Buffer) {}

  /** Moves past that many bytes and returns where they start. */
  take(count: number): number {
    return (this.position += this.bounded(count)) - count;
  }

  slice(count: number): Buffer {
    return this.bytes.subarray(this.take(count), this.position);
  }

  /** No list or field can be longer than what is left, so a false length allocates nothing. */
  bounded(count: number): number {
    if (count >= 0 && count <= this.bytes.length - this.position) return count;
    throw new LogError('unexpected', 'A message from Kafka is malformed.');
  }

  unsignedVarint(): number {
    let value = 0;
    for (let scale = 1; scale < 2 ** 35; scale *= 0x80) {
      const byte = this.bytes[this.take(1)];
      value += (byte & 0x7f) * scale;
      if (byte < 0x80) return value;
    }
    return this.bounded(-1);
  }
}

export function readInt64(bytes: Buffer, at: number): number {
  return bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
}

export function writeInt64(bytes: Buffer, at: number, value: number): void {
  bytes.writeInt32BE(Math.floor(value / 2 ** 32), at);
  bytes.writeUInt32BE(value >>> 0, at + 4);
}

export function exact(value: number): number {
  if (Number.isSafeInteger(value)) return value;
  throw new LogError('unusable', 'Kafka gave an offset or a producer id past 2^53, which rxactly cannot hold exactly.');
}

function sized<T>(
  size: number,
  read: (bytes: Buffer, at: number) => T,
  write: (bytes: Buffer, at: number, value: T) => unknown,
): Wire<T> {
  return {
    read: (input) => read(input.bytes, input.take(size)),
    write(out, value) {
      const at = out.claim(size);
      write(out.bytes, at, value);
    },
  };
}

function integer(size: number): Wire<number> {
  return sized(
    size,
    (bytes, at) => bytes.readIntBE(at, size),
    (bytes, at, value) => bytes.writeIntBE(value, at, size),
  );
}

export function mapped<A, B>(wire: Wire<A>, decode: (value: A) => B, encode: (value: B) => A): Wire<B> {
  return { read: (input) => decode(wire.read(input)), write: (out, value) => wire.write(out, encode(value)) };
}

export const int8 = integer(1);
export const int16 = integer(2);
export const int32 = integer(4);
export const int64 = sized(8, (bytes, at) => exact(readInt64(bytes, at)), writeInt64);
/** Any producer can set one, so it is rounded where an offset would be refused. */
export const timestamp = sized(8, readInt64, writeInt64);
export const boolean = mapped(int8, Boolean, Number);
/** As Kafka's own tools print it. */
export const uuid = sized(
  16,
  (bytes, at) => bytes.toString('base64url', at, at + 16),
  (bytes, at, value: string) => bytes.fill(0, at, at + 16).write(value, at, 16, 'base64url'),
);

const compactLength: Wire<number> = {
  read: (input) => input.unsignedVarint() - 1,
  write: (out, length) => out.unsignedVarint(length + 1),
};

function bytesAfter(length: Wire<number>): Wire<Buffer | null> {
  return {
    read(input) {
      const count = length.read(input);
      return count === -1 ? null : input.slice(count);
    },
    write(out, value) {
      length.write(out, value ? value.length : -1);
      if (value) out.piece(value);
    },
  };
}

function textAfter(length: Wire<number>): Wire<string | null> {
  return mapped(
    bytesAfter(length),
    (value) => value && value.toString(),
    (value) => (value === null ? null : Buffer.from(value)),
  );
}

function listAfter<T>(length: Wire<number>, item: Wire<T>): Wire<readonly T[] | null> {
  return {
    read(input) {
      const count = length.read(input);
      if (count === -1) return null;
      const items: T[] = [];
      for (let left = input.bounded(count); left > 0; left--) items.push(item.read(input));
      return items;
    },
    write(out, items) {
      length.write(out, items ? items.length : -1);
      for (const value of items ?? []) item.write(out, value);
    },
  };
}

function nullAs<T>(empty: T, wire: Wire<T | null>): Wire<T> {
  return { read: (input) => wire.read(input) ?? empty, write: wire.write };
}

export const nullableString = textAfter(compactLength);
export const string = nullAs('', nullableString);
export const classicString = nullAs('', textAfter(int16));
export const bytes = nullAs<Buffer>(Buffer.alloc(0), bytesAfter(compactLength));
export const classicBytes = nullAs<Buffer>(Buffer.alloc(0), bytesAfter(int32));
export const nullableArray = <T>(item: Wire<T>): Wire<readonly T[] | null> => listAfter(compactLength, item);
export const array = <T>(item: Wire<T>): Wire<readonly T[]> => nullAs([], nullableArray(item));
export const classicArray = <T>(item: Wire<T>): Wire<readonly T[]> => nullAs([], listAfter(int32, item));

/** One field of bytes, written from several buffers. */
export const pieces: Wire<readonly Buffer[]> = {
  read: (input) => [bytes.read(input)],
  write(out, parts) {
    compactLength.write(out, byteLengthOf(parts));
    for (const part of parts) out.piece(part);
  },
};

export function byteLengthOf(parts: readonly Buffer[]): number {
  return parts.reduce((sum, part) => sum + part.length, 0);
}

export function classicStruct<F extends Fields>(fields: F): Wire<Values<F>> {
  const entries = Object.entries(fields);
  return {
    read(input) {
      const value: Record<string, unknown> = {};
      for (const [name, wire] of entries) value[name] = wire.read(input);
      return value as Values<F>;
    },
    write(out, value) {
      for (const [name, wire] of entries) wire.write(out, value[name]);
    },
  };
}

/** Of the tagged fields that end it, those in `tagged` are read, in the order of their tags from 0. None is written. */
export function struct<F extends Fields, T extends Fields = Record<never, never>>(
  fields: F,
  tagged?: T,
): Wire<Values<F> & Partial<Values<T>>> {
  const body = classicStruct(fields);
  const known = Object.entries(tagged ?? {});
  return {
    read(input) {
      const value: Record<string, unknown> = body.read(input);
      for (let left = input.unsignedVarint(); left > 0; left--) {
        const field = known.at(input.unsignedVarint());
        const content = input.slice(input.unsignedVarint());
        if (field) value[field[0]] = field[1].read(new MessageReader(content));
      }
      return value as Values<F> & Partial<Values<T>>;
    },
    write(out, value) {
      body.write(out, value);
      out.byte(0);
    },
  };
}

export function encode<T>(wire: Wire<T>, value: T): Buffer {
  const out = new MessageWriter();
  wire.write(out, value);
  return Buffer.concat(out.pieces());
}

export function decode<T>(wire: Wire<T>, message: Buffer): T {
  return wire.read(new MessageReader(message));
}
