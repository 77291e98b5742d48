import { CodecError } from '@rxactly/core/errors';
import { timeOf } from '../times';

/** Writes any decoded value as JSON. What JSON lacks becomes an object with one field, such as `{"$date": ...}`. */
export function toJsonForm(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return `{"$number":"${value}"}`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value) ?? 'null';
  if (value instanceof Uint8Array) return `{"$base64":"${Buffer.from(value).toString('base64')}"}`;
  if (value instanceof Date) return `{"$date":${JSON.stringify(value)}}`;
  if (value instanceof Map) return `{"$map":${toJsonForm([...value])}}`;
  if (value instanceof Set) return `{"$set":${toJsonForm([...value])}}`;
  if (Array.isArray(value)) return `[${Array.from(value, toJsonForm).join()}]`;
  const fields = Object.entries(value).filter(([, field]) => field !== undefined);
  return `{${fields.map(([name, field]) => `${JSON.stringify(name)}:${toJsonForm(field)}`).join()}}`;
}

const READERS = new Map<string, (inner: unknown) => unknown>([
  ['$base64', readBase64],
  ['$date', readDate],
  ['$number', Number],
  ['$map', (entries) => new Map(fromJsonForm(entries) as [unknown, unknown][])],
  ['$set', (items) => new Set(fromJsonForm(items) as unknown[])],
]);

/** The way back, from parsed JSON. */
export function fromJsonForm(value: unknown): unknown {
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) return value.map(fromJsonForm);
  const fields = Object.entries(value);
  const read = fields.length === 1 ? READERS.get(fields[0][0]) : undefined;
  return read ? read(fields[0][1]) : Object.fromEntries(fields.map(([name, field]) => [name, fromJsonForm(field)]));
}

/** `Buffer.from` alone would pass over what is not base64. */
function readBase64(text: unknown): Buffer {
  if (typeof text === 'string' && /^[\w+/-]*={0,2}$/.test(text)) return Buffer.from(text, 'base64');
  throw new CodecError('A "$base64" is not base64.');
}

/** Unlike a record's time, a date in a value may be before 1970. */
function readDate(text: unknown): Date {
  const date = new Date(text as string);
  return date.toJSON() === text ? date : new Date(timeOf(text, 'A "$date"'));
}

const STRING_OR_MARK = /"[^"\\]*(?:\\.[^"\\]*)*"|[{}[\],:]/g;

/** The text of a field in a valid JSON object. Parsing and writing it again could change a decimal's digits. */
export function fieldText(json: string, name: string): string | undefined {
  let [depth, start, lastString] = [0, -1, ''];
  let found: string | undefined;
  for (const { 0: token, index } of json.matchAll(STRING_OR_MARK)) {
    if (depth === 1 && token === ':' && JSON.parse(lastString) === name) start = index + 1;
    else if (depth === 1 && start >= 0 && (token === ',' || token === '}')) {
      found = json.slice(start, index).trim();
      start = -1;
    }
    if (token === '{' || token === '[') depth++;
    else if (token === '}' || token === ']') depth--;
    else if (token[0] === '"') lastString = token;
  }
  return found;
}
