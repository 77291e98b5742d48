/// <reference lib="es2024.string" />
import type { ByteWriter } from '../bytes/byte-writer';
import { CodecError } from '../errors';
import { writeDigits, writeLongDigits } from './decimal-digits';
import { FieldFault, fieldName, typeNameOf, within } from './error-wording';

const DEEPEST = 1000;
/** Up to here a loop beats the fixed cost of two native calls. */
const SHORT_STRING = 64;
/** All but the control characters, the quote and the backslash are written as they are. */
const NEEDS_ESCAPE = /[^ !#-[\]-\uffff]/;

const SLOTS = 512;
const SLOT_WORDS = 8;
const SLOT_BYTES = 4 * SLOT_WORDS;
const slotKeys = Array.from({ length: SLOTS }, (): string | undefined => undefined);
const slotWords = new Int32Array(SLOTS * SLOT_WORDS);

/**
 * Writes what `JSON.stringify` would, but refuses what that would lose, writes a bigint as an integer, and gives a
 * number past 2^53 an exponent, so that it is read back as the same number.
 */
export function writeJson(value: unknown, out: ByteWriter): void {
  try {
    writeValue(value, '', out, 0);
  } catch (error) {
    if (!(error instanceof FieldFault)) throw error;
    throw new CodecError(`JSON cannot hold ${fieldName(error.path)}, which is ${error.problem}.`);
  }
}

function writeValue(value: unknown, key: string | number, out: ByteWriter, depth: number): void {
  if (typeof value === 'string') writeString(value, out);
  else if (typeof value === 'number') writeNumber(value, out);
  else if (typeof value === 'object' && value !== null) {
    if (typeof (value as Date).toJSON === 'function') writeConverted(value as Date, key, out, depth);
    else writeContainer(value, out, depth);
  } else if (typeof value === 'boolean' || typeof value === 'bigint' || value === null) out.text(String(value));
  else throw new FieldFault(typeNameOf(value));
}

function writeConverted(value: Date, key: string | number, out: ByteWriter, depth: number): void {
  const converted: unknown = value.toJSON(String(key));
  if (typeof converted === 'object' && converted !== null) writeContainer(converted, out, depth);
  else if (converted === null && Object.prototype.toString.call(value) === '[object Date]')
    throw new FieldFault(typeNameOf(value));
  else writeValue(converted, key, out, depth);
}

function writeContainer(value: object, out: ByteWriter, depth: number): void {
  if (depth === DEEPEST) throw new CodecError(`The value contains itself, or is nested over ${DEEPEST} deep.`);
  if (Array.isArray(value)) writeArray(value, out, depth + 1);
  else if (value.constructor === Object || Object.prototype.toString.call(value) === '[object Object]') {
    writeObject(value as Record<string, unknown>, out, depth + 1);
  } else throw new FieldFault(typeNameOf(value));
}

function writeArray(items: unknown[], out: ByteWriter, depth: number): void {
  let index = 0;
  out.byte(0x5b);
  try {
    for (; index < items.length; index++) {
      if (index > 0) out.byte(0x2c);
      writeValue(items[index], index, out, depth);
    }
  } catch (error) {
    throw within(error, index);
  }
  out.byte(0x5d);
}

function writeObject(fields: Record<string, unknown>, out: ByteWriter, depth: number): void {
  let lead = 0x7b;
  let index = 0;
  let current = '';
  try {
    for (const key in fields) {
      if (!Object.prototype.hasOwnProperty.call(fields, key)) continue;
      const value = fields[key];
      if (value === undefined) continue;
      current = key;
      writeKey(lead, key, (16 * index++ + key.length) & (SLOTS - 1), out);
      lead = 0x2c;
      if (typeof value === 'number' && (value | 0) === value && value >= 0) writeDigits(value, out);
      else if (typeof value === 'string') writeString(value, out);
      else writeValue(value, key, out, depth);
    }
  } catch (error) {
    throw within(error, current);
  }
  if (lead === 0x7b) out.byte(lead);
  out.byte(0x7d);
}

/** Records repeat their keys, so a short key's bytes are kept in a slot, and written a word at a time. */
function writeKey(lead: number, key: string, slot: number, out: ByteWriter): void {
  out.reserve(1 + SLOT_BYTES);
  out.bytes[out.length++] = lead;
  const start = out.length;
  const word = slot * SLOT_WORDS;
  if (slotKeys[slot] === key) {
    const { view } = out;
    const size = key.length + 3;
    for (let at = 0; at < size; at += 4) view.setInt32(start + at, slotWords[word + (at >> 2)], true);
    out.length = start + size;
    return;
  }
  writeString(key, out);
  out.byte(0x3a);
  const size = out.length - start;
  if (size > SLOT_BYTES || size !== key.length + 3) return;
  slotKeys[slot] = key;
  for (let at = 0; at < size; at += 4) slotWords[word + (at >> 2)] = out.view.getInt32(start + at, true);
}

function writeString(value: string, out: ByteWriter): void {
  const count = value.length;
  if (count > SHORT_STRING) return writeAnyString(value, out);
  out.reserve(count + 2);
  const { bytes } = out;
  let to = out.length;
  bytes[to++] = 0x22;
  for (let index = 0; index < count; index++) {
    const code = value.charCodeAt(index);
    if (code < 0x20 || code > 0x7e || code === 0x22 || code === 0x5c) return writeAnyString(value, out);
    bytes[to++] = code;
  }
  bytes[to] = 0x22;
  out.length = to + 1;
}

/** Most text has nothing to escape, and to find that out is several times faster than `JSON.stringify`. */
function writeAnyString(value: string, out: ByteWriter): void {
  if (NEEDS_ESCAPE.test(value) || !value.isWellFormed()) return out.text(JSON.stringify(value));
  out.byte(0x22);
  out.text(value);
  out.byte(0x22);
}

function writeNumber(value: number, out: ByteWriter): void {
  if ((value | 0) === value && value >= 0) return writeDigits(value | 0, out);
  if (Number.isSafeInteger(value)) {
    if (value < 0) out.byte(0x2d);
    return writeLongDigits(Math.abs(value), out);
  }
  if (!Number.isFinite(value)) throw new FieldFault(typeNameOf(value));
  out.text(Number.isInteger(value) ? value.toExponential() : String(value));
}
