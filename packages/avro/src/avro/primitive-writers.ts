/// <reference lib="es2024.string" />
import { isUint8Array } from 'node:util/types';
import type { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import { FieldFault } from '@rxactly/core/codecs/error-wording';
import { wrongValue } from './logical-types';
import type { Primitive } from './schema';

/** Appends a value, or throws a `FieldFault`. */
export type Write = (value: unknown, out: ByteWriter) => void;

/** Below this, a length takes one byte. */
const SHORT_STRING = 64;

export const PRIMITIVE_WRITERS: Readonly<Record<Primitive['kind'], Write>> = {
  null(value) {
    if (value !== null) throw wrongValue(value, 'null');
  },
  boolean(value, out) {
    if (typeof value !== 'boolean') throw wrongValue(value, 'true or false');
    out.byte(value ? 1 : 0);
  },
  int(value, out) {
    if (typeof value !== 'number' || (value | 0) !== value) throw wrongValue(value, 'a whole number that fits 32 bits');
    out.varint(value);
  },
  long: writeLong,
  float(value, out) {
    if (typeof value !== 'number' || Number.isFinite(value) !== Number.isFinite(Math.fround(value))) {
      throw wrongValue(value, 'a number within the range of a float');
    }
    out.reserve(4);
    out.length = out.bytes.writeFloatLE(value, out.length);
  },
  double(value, out) {
    if (typeof value !== 'number') throw wrongValue(value, 'a number');
    out.reserve(8);
    out.length = out.bytes.writeDoubleLE(value, out.length);
  },
  bytes(value, out) {
    if (!isUint8Array(value)) throw wrongValue(value, 'a Buffer');
    out.varint(value.length);
    out.copy(value);
  },
  string: writeString,
};

export function fixedWriter(size: number): Write {
  return (value, out) => {
    if (!isUint8Array(value) || value.length !== size) throw wrongValue(value, `a Buffer of ${size} bytes`);
    out.copy(value);
  };
}

function writeLong(value: unknown, out: ByteWriter): void {
  const number = typeof value === 'bigint' ? Number(value) : (value as number);
  if (Number.isInteger(number) && Math.abs(number) < 2 ** 52) return out.varint(number);
  const wide = Number.isSafeInteger(value) ? BigInt(number) : value;
  if (typeof wide !== 'bigint' || BigInt.asIntN(64, wide) !== wide) {
    throw wrongValue(value, 'a safe integer, or a bigint that fits 64 bits');
  }
  let rest = (wide << 1n) ^ (wide >> 63n);
  for (; rest > 0x7f; rest >>= 7n) out.byte(Number(rest & 0x7fn) | 0x80);
  out.byte(Number(rest));
}

function writeString(value: unknown, out: ByteWriter): void {
  if (typeof value !== 'string') throw wrongValue(value, 'a string');
  if (value.length < SHORT_STRING) {
    // Guess that it is ASCII, which saves counting its bytes.
    const start = out.length;
    out.byte(2 * value.length);
    out.text(value);
    if (out.length - start - 1 === value.length) return;
    out.length = start;
  }
  if (!value.isWellFormed()) throw new FieldFault('holds half of a surrogate pair, which UTF-8 cannot hold');
  out.varint(Buffer.byteLength(value));
  out.text(value);
}
