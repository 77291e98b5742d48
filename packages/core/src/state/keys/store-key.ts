import { ByteWriter } from '../../bytes/byte-writer';
import type { Codec } from '../../codecs/codec';
import { CodecError } from '../../errors';
import { RecordKey } from '../../records/record-key';
import { FlowRecord } from '../../records/stream-record';
import type { KeyPart, StoreKey } from '../store';
import { Span } from './span';

/** The first byte of every key in a changelog. */
export const CHANGELOG_FORMAT = 1;
export const LONGEST_KEY_BYTES = 16_384;
/** Sorts after every part, so that a key with this byte added bounds all the keys that begin with it. */
export const AFTER_ALL_PARTS = 0xff;

const NUMBER = 0x10;
const BIGINT = 0x20;
const STRING = 0x30;
const BYTES = 0x40;
const RECORD_KEY = 0x50;
const END = 0;
/** Precedes a byte of 0 or 1, which is then stored one higher. */
const ESCAPE = 1;
const BIGINT_BIAS = 0x8000_0000;

export function sectionPrefix(section: string): Span {
  return new Span(Buffer.from([CHANGELOG_FORMAT, ...Buffer.from(section), END]));
}

/** Writes keys as bytes that sort as the keys do, and in which no part is the beginning of another. */
export function writeKey(key: StoreKey, out: ByteWriter): void {
  if (!isList(key)) return writePart(key, out);
  for (let index = 0; index < key.length; index++) writePart(key[index], out);
}

export function isList(key: StoreKey): key is readonly KeyPart[] {
  return Array.isArray(key);
}

export function recordKeyOf(part: KeyPart): RecordKey | undefined {
  if (!(part instanceof FlowRecord)) return part instanceof RecordKey ? part : undefined;
  if (part.recordKey) return part.recordKey as RecordKey;
  throw new CodecError('A record with no key cannot be the key of a store. Give it one with keyBy.');
}

function writePart(part: KeyPart, out: ByteWriter): void {
  if (typeof part === 'number') return writeNumber(part, out);
  if (typeof part === 'string') return writeString(part, out);
  if (typeof part === 'bigint') return writeBigint(part, out);
  const recordKey = recordKeyOf(part);
  out.byte(recordKey ? RECORD_KEY : BYTES);
  const start = out.length;
  if (recordKey) recordKey.writeIdentity(out);
  else if (ArrayBuffer.isView(part) && part.BYTES_PER_ELEMENT === 1) out.copy(part);
  else {
    throw new CodecError(
      `A store's key is made of records, strings, numbers, bigints and bytes, but a part is ${part === null ? 'null' : `of type ${typeof part}`}.`,
    );
  }
  terminate(out, start);
}

function writeNumber(value: number, out: ByteWriter): void {
  if (Number.isNaN(value)) throw new CodecError("A part of a store's key is NaN.");
  out.reserve(9);
  const { view, length } = out;
  view.setUint8(length, NUMBER);
  view.setFloat64(length + 1, value === 0 ? 0 : value);
  if (value < 0) invert(view, length + 1);
  else view.setUint8(length + 1, view.getUint8(length + 1) | 0x80);
  out.length += 9;
}

function invert(view: DataView, at: number): void {
  view.setInt32(at, ~view.getInt32(at));
  view.setInt32(at + 4, ~view.getInt32(at + 4));
}

/** Each UTF-16 unit by itself, so that lone surrogates stay apart and the order is JavaScript's. */
function writeString(value: string, out: ByteWriter): void {
  out.reserve(value.length * 3 + 2);
  const { bytes } = out;
  let to = out.length;
  bytes[to++] = STRING;
  for (let index = 0; index < value.length; index++) {
    const unit = value.charCodeAt(index);
    if (unit > ESCAPE && unit < 0x80) bytes[to++] = unit;
    else if (unit <= ESCAPE) {
      bytes[to++] = ESCAPE;
      bytes[to++] = unit + 1;
    } else {
      bytes[to++] = 0x80 | (unit >> 14);
      bytes[to++] = 0x80 | ((unit >> 7) & 0x7f);
      bytes[to++] = 0x80 | (unit & 0x7f);
    }
  }
  bytes[to++] = END;
  out.length = to;
}

function writeBigint(value: bigint, out: ByteWriter): void {
  const size = Math.ceil((value < 0n ? -value : value).toString(16).length / 2);
  const digits = Buffer.from(
    BigInt.asUintN(size * 8, value)
      .toString(16)
      .padStart(size * 2, '0'),
    'hex',
  );
  out.byte(BIGINT);
  out.reserve(4);
  out.view.setUint32(out.length, BIGINT_BIAS + (value < 0n ? -size : size));
  out.length += 4;
  out.copy(digits);
}

function terminate(out: ByteWriter, start: number): void {
  const { view } = out;
  const last = out.length - 4;
  if (last < start) return escape(out, start);
  let low = lowBytesOf(view.getInt32(last, true));
  for (let at = start; at < last; at += 4) low |= lowBytesOf(view.getInt32(at, true));
  if (low === 0) out.byte(END);
  else escape(out, start);
}

/** Not zero if one of the four bytes is below 2. */
function lowBytesOf(word: number): number {
  return (word - 0x02020202) & ~word & 0x80808080;
}

function escape(out: ByteWriter, start: number): void {
  let escapes = 0;
  for (let { bytes } = out, at = start; at < out.length; at++) if (bytes[at] <= ESCAPE) escapes++;
  out.reserve(escapes + 1);
  const { bytes } = out;
  let from = out.length;
  let to = from + escapes;
  bytes[to] = END;
  out.length = to + 1;
  while (to > from) {
    const byte = bytes[--from];
    bytes[--to] = byte > ESCAPE ? byte : byte + 1;
    if (byte <= ESCAPE) bytes[--to] = ESCAPE;
  }
}

const unescaped = new ByteWriter();
const float = new DataView(new ArrayBuffer(8));

/** The parts from byte `skip` on. `frames` ends with the framing bytes of the record keys among them. */
export function readKey(key: Span, skip: number, keyCodec: Codec<unknown>, frames: Span | undefined): KeyPart[] {
  const { bytes, view } = key;
  const parts: KeyPart[] = [];
  const framing = keyCodec.framingBytes ?? 0;
  const framed: Buffer[] = [];
  for (let at = key.start + skip, end = key.start + key.length; at < end;) {
    const tag = bytes[at++];
    if (tag === NUMBER) {
      float.setInt32(0, view.getInt32(at));
      float.setInt32(4, view.getInt32(at + 4));
      if (bytes[at] < 0x80) invert(float, 0);
      else float.setUint8(0, bytes[at] & 0x7f);
      parts.push(float.getFloat64(0));
      at += 8;
    } else if (tag === BIGINT) {
      const size = view.getUint32(at) - BIGINT_BIAS;
      const digits = BigInt(`0x${bytes.toString('hex', at + 4, (at += 4 + Math.abs(size)))}`);
      parts.push(size < 0 ? digits - (1n << BigInt(-size * 8)) : digits);
    } else {
      unescaped.length = 0;
      if (tag === RECORD_KEY) for (let left = framing; left > 0; left--) unescaped.byte(0);
      for (; at < end && bytes[at] !== END; at++) unescaped.byte(bytes[at] === ESCAPE ? bytes[++at] - 1 : bytes[at]);
      at++;
      if (tag === STRING) parts.push(readString(unescaped));
      else {
        const own = Buffer.allocUnsafe(unescaped.length);
        for (let index = 0; index < own.length; index++) own[index] = unescaped.bytes[index];
        parts.push(tag === BYTES ? own : RecordKey.ofBytes(keyCodec, own));
        if (tag === RECORD_KEY && framing > 0) framed.unshift(own);
      }
    }
  }
  if (frames) {
    for (let index = 0, end = frames.length; index < framed.length && end >= framing; index++, end -= framing) {
      frames.bytes.copy(framed[index], 0, frames.start + end - framing, frames.start + end);
    }
  }
  return parts;
}

function readString({ bytes, length }: ByteWriter): string {
  let at = 0;
  while (at < length && bytes[at] < 0x80) at++;
  let text = bytes.toString('latin1', 0, at);
  while (at < length) {
    const byte = bytes[at++];
    text += String.fromCharCode(
      byte < 0x80 ? byte : ((byte & 3) << 14) | ((bytes[at++] & 0x7f) << 7) | (bytes[at++] & 0x7f),
    );
  }
  return text;
}
