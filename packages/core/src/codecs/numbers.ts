import type { ByteWriter } from '../bytes/byte-writer';
import { CodecError } from '../errors';
import type { Codec } from './codec';
import { wrongTypeError } from './error-wording';

/** Two bytes, big-endian, as Kafka's `ShortSerializer` writes them. */
export function int16(): Codec<number> {
  return fixedWidth('int16', 2, {
    wanted: 'a whole number from -32768 to 32767',
    fits: (value) => typeof value === 'number' && (value << 16) >> 16 === value,
    read: (bytes, at) => bytes.readInt16BE(at),
    write: (view, at, value) => view.setInt16(at, value),
  });
}

/** Four bytes, big-endian, as Kafka's `IntegerSerializer` writes them. */
export function int32(): Codec<number> {
  return fixedWidth('int32', 4, {
    wanted: 'a whole number that fits 32 bits',
    fits: (value) => typeof value === 'number' && (value | 0) === value,
    read: (bytes, at) => bytes.readInt32BE(at),
    write: (view, at, value) => view.setInt32(at, value),
  });
}

/**
 * Eight bytes, big-endian, as Kafka's `LongSerializer` writes them. Gives a bigint; with `{ as: 'number' }` it gives a
 * number, and an error where that would not be exact.
 */
export function int64(options?: { as?: 'bigint' }): Codec<bigint>;
export function int64(options: { as: 'number' }): Codec<number>;
export function int64(options?: { as?: 'bigint' | 'number' }): Codec<bigint> | Codec<number> {
  if (options?.as === 'number') {
    return fixedWidth('int64', 8, {
      wanted: 'a safe integer',
      fits: Number.isSafeInteger,
      read: readSafeInt64,
      write(view, at, value) {
        view.setInt32(at, Math.floor(value / 2 ** 32));
        view.setUint32(at + 4, value);
      },
    });
  }
  return fixedWidth('int64', 8, {
    wanted: 'a bigint that fits 64 bits',
    fits: (value) => typeof value === 'bigint' && BigInt.asIntN(64, value) === value,
    read: (bytes, at) => bytes.readBigInt64BE(at),
    write: (view, at, value) => view.setBigInt64(at, value),
  });
}

/** Eight bytes, big-endian, as Kafka's `DoubleSerializer` writes them. */
export function float64(): Codec<number> {
  return fixedWidth('float64', 8, {
    wanted: 'a number',
    fits: (value) => typeof value === 'number',
    read: (bytes, at) => bytes.readDoubleBE(at),
    // NaN has many bit patterns; Java writes this one.
    write: (view, at, value) => view.setFloat64(at, Number.isNaN(value) ? NaN : value),
  });
}

function readSafeInt64(bytes: Buffer, at: number): number {
  const value = bytes.readInt32BE(at) * 2 ** 32 + bytes.readUInt32BE(at + 4);
  if (Number.isSafeInteger(value)) return value;
  throw new CodecError('The integer is past 2^53, where a number is not exact. Use int64(), which gives a bigint.');
}

interface Layout<T> {
  readonly wanted: string;
  fits(value: unknown): boolean;
  read(bytes: Buffer, at: number): T;
  write(view: DataView, at: number, value: T): void;
}

function fixedWidth<T>(format: string, width: number, { wanted, fits, read, write }: Layout<T>): Codec<T> {
  return {
    format,
    decode(bytes: Buffer, start: number, end: number): T {
      if (end - start === width) return read(bytes, start);
      throw new CodecError(`${format}() reads ${width} bytes, but found ${end - start}. Is it the right codec?`);
    },
    encode(value: T, out: ByteWriter): void {
      if (!fits(value)) throw wrongTypeError(`${format}()`, wanted, value);
      out.reserve(width);
      write(out.view, out.length, value);
      out.length += width;
    },
  };
}
