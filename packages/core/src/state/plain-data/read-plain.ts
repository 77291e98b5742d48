import { ByteReader } from '../../bytes/byte-reader';
import { generate } from '../../codecs/generate';
import { CodecError } from '../../errors';
import * as tags from './tags';

const { ASCII, SMALL, INTEGER, OBJECT, TRUE, FALSE } = tags;
const NO_BYTES = Buffer.alloc(0);
/** Objects that serve as maps have ever new shapes, which are not worth compiling. */
const USES_BEFORE_COMPILING = 10_000;
/** A slice keeps its whole parent alive. */
const LONGEST_SLICED_TEXT = 512;

interface Shape {
  readonly bytes: Uint8Array;
  readonly names: readonly string[];
  /** Has every name as its own property, so that assigning to a copy runs no setter, not even `__proto__`. */
  readonly template: object;
  uses: number;
  read: ((reader: PlainReader) => object) | undefined;
}

const shapes = new Array<Shape | undefined>(256).fill(undefined);

class PlainReader extends ByteReader {
  end = 0;
  /** The bytes from `textStart` on, so that neighbouring strings share one native call. */
  text = '';
  private textStart = 0;

  value(): unknown {
    const tag = this.bytes[this.take(1)];
    if (tag >= SMALL) return tag - SMALL;
    if (tag >= ASCII) return this.ascii(tag - ASCII);
    if (tag === INTEGER) return this.varint();
    if (tag === OBJECT) return this.object();
    if (tag === TRUE || tag === FALSE) return tag === TRUE;
    return this.rarerValue(tag);
  }

  private rarerValue(tag: number): unknown {
    const { bytes } = this;
    switch (tag) {
      case tags.UNDEFINED:
        return undefined;
      case tags.NULL:
        return null;
      case tags.FLOAT:
        return bytes.readDoubleLE(this.take(8));
      case tags.DATE:
        return new Date(bytes.readDoubleLE(this.take(8)));
      case tags.BIGINT: {
        const hex = this.string();
        if (!/^-?[\da-f]+$/.test(hex)) throw malformed();
        return hex[0] === '-' ? -BigInt(`0x${hex.slice(1)}`) : BigInt(`0x${hex}`);
      }
      case tags.UTF8:
      case tags.UTF16:
        return bytes.toString(tag === tags.UTF8 ? 'utf8' : 'utf16le', this.take(this.count()), this.position);
      case tags.BUFFER:
        return Buffer.from(bytes.subarray(this.take(this.count()), this.position));
      case tags.BYTES:
        return new Uint8Array(bytes.subarray(this.take(this.count()), this.position));
      case tags.ARRAY:
        return this.items();
      case tags.SET:
        return new Set(this.items());
      case tags.MAP: {
        const map = new Map<unknown, unknown>();
        for (let left = this.count(); left > 0; left -= 2) map.set(this.value(), this.value());
        return map;
      }
      case tags.BARE_OBJECT:
        return Object.setPrototypeOf(this.object(), null);
      default:
        throw malformed();
    }
  }

  private take(count: number): number {
    const start = this.position;
    if ((this.position += count) > this.end) throw malformed();
    return start;
  }

  private count(): number {
    const count = this.varint();
    if (!(count >= 0 && count <= this.end - this.position)) throw malformed();
    return count;
  }

  private ascii(length: number): string {
    const start = this.take(length);
    if (this.text === '' || this.position > this.textStart + this.text.length) {
      this.text = this.bytes.toString('latin1', start, Math.min(start + LONGEST_SLICED_TEXT, this.end));
      this.textStart = start;
    }
    return this.text.slice(start - this.textStart, this.position - this.textStart);
  }

  private string(): string {
    const value = this.value();
    if (typeof value !== 'string') throw malformed();
    return value;
  }

  private items(): unknown[] {
    const items: unknown[] = [];
    for (let left = this.count(); left > 0; left--) {
      if (this.bytes[this.position] !== tags.HOLE) items.push(this.value());
      else {
        this.position++;
        items.length++;
      }
    }
    return items;
  }

  private object(): object {
    const shape = this.shape();
    if (shape.read) return shape.read(this);
    const { names, template } = shape;
    if (++shape.uses === USES_BEFORE_COMPILING) shape.read = readerOf(names);
    const object: Record<string, unknown> = { ...template };
    for (let index = 0; index < names.length; index++) object[names[index]] = this.value();
    return object;
  }

  private shape(): Shape {
    const { bytes } = this;
    const length = this.count();
    const start = this.position;
    const end = start + length;
    const slot = length < 2 ? 0 : (length * 31 + bytes[start + 1] * 7 + bytes[end - 1]) & 255;
    const known = shapes[slot];
    if (known?.bytes.length === length) {
      let same = 0;
      while (same < length && known.bytes[same] === bytes[start + same]) same++;
      if (same === length) {
        this.position = end;
        return known;
      }
    }
    const names: string[] = [];
    while (this.position < end) names.push(this.string());
    if (this.position !== end) throw malformed();
    const template = Object.fromEntries(names.map((name) => [name, undefined]));
    const shape = { bytes: new Uint8Array(bytes.subarray(start, end)), names, template, uses: 0, read: undefined };
    if (length <= tags.LONGEST_SHAPE) shapes[slot] = shape;
    return shape;
  }
}

/** V8 builds a literal several times faster than it assigns by a list of names. */
function readerOf(names: readonly string[]): Shape['read'] {
  // Only in brackets is `__proto__` a name like any other.
  const keys = names.map((name) => (name === '__proto__' ? '["__proto__"]' : JSON.stringify(name)));
  return generate({}, `(reader) => ({ ${keys.map((key) => `${key}: reader.value()`).join()} })`);
}

const reader = new PlainReader(NO_BYTES);

export function readPlain(bytes: Buffer, start: number, end: number): unknown {
  reader.bytes = bytes;
  reader.position = start;
  reader.end = end;
  reader.text = '';
  const value = reader.value();
  reader.bytes = NO_BYTES;
  if (reader.position !== end) throw malformed();
  return value;
}

function malformed(): CodecError {
  return new CodecError('These bytes were not written by the default state codec. Was the codec changed?');
}
