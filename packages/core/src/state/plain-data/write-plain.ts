import { types } from 'node:util';
import { ByteWriter, writeVarint } from '../../bytes/byte-writer';
import { CodecError } from '../../errors';
import { Span } from '../keys/span';
import * as tags from './tags';

const { ASCII, LONGEST_ASCII, SMALL, LARGEST_SMALL, INTEGER, FLOAT, OBJECT, TRUE, FALSE } = tags;
const DEEPEST = 500;
const MOST_SHAPES = 1024;
const LONE_SURROGATE = /\p{Surrogate}/u;

interface Shape {
  readonly names: readonly string[];
  readonly bytes: Span;
}

/** Gathers its path on the way out, so that values that can be stored pay nothing for it. */
class Refusal {
  readonly steps: { readonly owner: object; readonly label: string }[] = [];

  constructor(readonly what: string) {}
}

const shapesByLastName = new Map<string, Shape>();
const shapeBytes = new ByteWriter();
let lastShape: Shape = { names: [], bytes: new Span(Buffer.of(0)) };

export function writePlain(value: unknown, out: ByteWriter): void {
  try {
    write(value, out, 0);
  } catch (error) {
    throw error instanceof Refusal ? explain(error) : error;
  }
}

function write(value: unknown, out: ByteWriter, depth: number): void {
  if (typeof value === 'number') writeNumber(value, out);
  else if (typeof value === 'string') writeString(value, out);
  else if (typeof value === 'boolean') out.byte(value ? TRUE : FALSE);
  else if (value === null) out.byte(tags.NULL);
  else if (typeof value === 'object') {
    if (depth > DEEPEST) throw new Refusal(`nested more than ${DEEPEST} deep`);
    if (Object.getPrototypeOf(value) === Object.prototype) writeObject(OBJECT, value, out, depth + 1);
    else writeInstance(value, out, depth + 1);
  } else if (value === undefined) out.byte(tags.UNDEFINED);
  else if (typeof value === 'bigint') {
    out.byte(tags.BIGINT);
    writeString(value.toString(16), out);
  } else throw new Refusal(`a ${typeof value}`);
}

function writeNumber(value: number, out: ByteWriter): void {
  out.reserve(9);
  const { bytes, length } = out;
  if ((value & LARGEST_SMALL) === value && !Object.is(value, -0)) bytes[out.length++] = SMALL + value;
  else if (value !== 0 && Math.abs(value) < 2 ** 48 && Math.floor(value) === value) {
    bytes[length] = INTEGER;
    out.length = writeVarint(bytes, length + 1, value);
  } else writeFloat(FLOAT, value, out);
}

function writeFloat(tag: number, value: number, out: ByteWriter): void {
  out.reserve(9);
  out.bytes[out.length] = tag;
  out.view.setFloat64(out.length + 1, value, true);
  out.length += 9;
}

function writeCounted(tag: number, count: number, out: ByteWriter): void {
  out.byte(tag);
  out.varint(count);
}

function writeString(value: string, out: ByteWriter): void {
  const count = value.length;
  if (count <= LONGEST_ASCII) {
    out.reserve(count + 1);
    const { bytes } = out;
    let to = out.length;
    let seen = 0;
    bytes[to++] = ASCII + count;
    for (let index = 0; index < count; index++) seen |= bytes[to++] = value.charCodeAt(index);
    if (seen < 0x80) return void (out.length = to);
  }
  const encoding = LONE_SURROGATE.test(value) ? 'utf16le' : 'utf8';
  const length = Buffer.byteLength(value, encoding);
  writeCounted(encoding === 'utf8' ? tags.UTF8 : tags.UTF16, length, out);
  out.reserve(length);
  out.length += out.bytes.write(value, out.length, length, encoding);
}

function writeObject(tag: number, value: object, out: ByteWriter, depth: number): void {
  if (Object.getOwnPropertySymbols(value).length > 0) refuseSymbolKeys(value);
  if (!fits(lastShape, value)) lastShape = shapeOf(value);
  out.byte(tag);
  lastShape.bytes.writeTo(out);
  // V8 reads properties several times faster in a for-in loop than by a list of names.
  for (const name in value) {
    if (!Object.prototype.hasOwnProperty.call(value, name)) continue;
    try {
      write((value as Record<string, unknown>)[name], out, depth);
    } catch (error) {
      throw within(error, value, `.${name}`);
    }
  }
}

function refuseSymbolKeys(value: object): void {
  if (Object.getOwnPropertySymbols({ ...value }).length > 0) throw new Refusal('an object with a symbol as a key');
}

function fits({ names }: Shape, value: object): boolean {
  let count = 0;
  for (const name in value) {
    if (Object.prototype.hasOwnProperty.call(value, name) && (count === names.length || names[count++] !== name))
      return false;
  }
  return count === names.length;
}

function shapeOf(value: object): Shape {
  const names = Object.keys(value);
  const lastName = names.at(-1) ?? '';
  const known = shapesByLastName.get(lastName);
  if (known && fits(known, value)) return known;
  shapeBytes.length = 0;
  for (const name of names) writeString(name, shapeBytes);
  const { length } = shapeBytes;
  shapeBytes.varint(length);
  const bytes = Buffer.concat([
    shapeBytes.bytes.subarray(length, shapeBytes.length),
    shapeBytes.bytes.subarray(0, length),
  ]);
  const shape = { names, bytes: new Span(bytes) };
  if (shapesByLastName.size === MOST_SHAPES) shapesByLastName.clear();
  if (length <= tags.LONGEST_SHAPE) shapesByLastName.set(lastName, shape);
  return shape;
}

/** Classes go by name, because test runners such as Jest load a second copy of each built-in one. */
function writeInstance(value: object, out: ByteWriter, depth: number): void {
  const prototype = Object.getPrototypeOf(value) as object | null;
  if (prototype === null) return writeObject(tags.BARE_OBJECT, value, out, depth);
  const name = (prototype.constructor as { name?: string } | undefined)?.name;
  if (name === 'Array' && Array.isArray(value)) writeItems(tags.ARRAY, value, value, out, depth);
  else if (name === 'Date' && types.isDate(value)) writeFloat(tags.DATE, value.getTime(), out);
  else if (name === 'Set' && types.isSet(value)) writeItems(tags.SET, value, [...value], out, depth);
  else if (name === 'Map' && types.isMap(value)) writeItems(tags.MAP, value, [...value].flat(), out, depth);
  else if ((name === 'Buffer' || name === 'Uint8Array') && types.isUint8Array(value)) {
    writeCounted(name === 'Buffer' ? tags.BUFFER : tags.BYTES, value.length, out);
    out.copy(value);
  } else if (name === 'Object' && Object.getPrototypeOf(prototype) === null) writeObject(OBJECT, value, out, depth);
  else throw new Refusal(`an instance of ${name && name !== 'Object' ? name : 'a class'}`);
}

function writeItems(tag: number, owner: object, items: readonly unknown[], out: ByteWriter, depth: number): void {
  writeCounted(tag, items.length, out);
  let index = 0;
  try {
    for (; index < items.length; index++) {
      if (items[index] === undefined && !(index in items)) out.byte(tags.HOLE);
      else write(items[index], out, depth);
    }
  } catch (error) {
    throw within(error, owner, tag === tags.MAP ? `.${index % 2 ? 'values' : 'keys'}()[${index >> 1}]` : `[${index}]`);
  }
}

function within(error: unknown, owner: object, label: string): unknown {
  if (error instanceof Refusal) error.steps.unshift({ owner, label });
  return error;
}

function explain({ steps, what }: Refusal): CodecError {
  const owners = steps.map((step) => step.owner);
  const cycle = owners.findIndex((owner, index) => owners.indexOf(owner) < index);
  const path = steps.slice(0, cycle < 0 ? 20 : cycle).map((step) => step.label);
  return new CodecError(
    `value${path.join('')} is ${cycle < 0 ? what : 'a circular reference'}, which would not read the same once stored. ` +
      'Use plain objects, arrays, Date, Map, Set, BigInt and Buffer, or pass a codec of your own.',
  );
}
