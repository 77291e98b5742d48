import type { ByteWriter } from '../bytes/byte-writer';
import { CodecError } from '../errors';

export type Header = readonly [name: string, value: Buffer | null];
export type HeaderValue = string | Uint8Array | null;
/** An object, where a list repeats a header, or a list of name and value pairs. */
export type HeadersInit =
  Iterable<readonly [string, HeaderValue]> | Readonly<Record<string, HeaderValue | readonly HeaderValue[] | undefined>>;

/** A record's headers: an ordered, immutable list in which names may repeat and values may be null. */
export class RecordHeaders implements Iterable<Header> {
  static readonly none = new RecordHeaders([]);

  constructor(readonly entries: readonly Header[]) {}

  static from(init: HeadersInit = RecordHeaders.none): RecordHeaders {
    return init instanceof RecordHeaders ? init : new RecordHeaders(addHeaders([], pairsOf(init)));
  }

  /** The last value of that name as UTF-8 text, as Kafka's own clients pick it. */
  get(name: string): string | null | undefined {
    const value = this.bytes(name);
    return value ? value.toString() : value;
  }

  /** The last value of that name. */
  bytes(name: string): Buffer | null | undefined {
    return this.entries.findLast((entry) => entry[0] === name)?.[1];
  }

  /** Every value of that name, in order, as UTF-8 text. */
  all(name: string): (string | null)[] {
    return this.entries.filter((entry) => entry[0] === name).map(([, value]) => value && value.toString());
  }

  /** A copy in which the given headers replace all of the same names. */
  with(init: HeadersInit): RecordHeaders {
    const pairs = pairsOf(init);
    const isKept = (entry: Header): boolean => !pairs.some((pair) => pair[0] === entry[0] && pair[1] !== undefined);
    return new RecordHeaders(addHeaders(this.entries.filter(isKept), pairs));
  }

  /** A copy with the given headers added at the end. */
  concat(init: HeadersInit): RecordHeaders {
    return new RecordHeaders([...this.entries, ...RecordHeaders.from(init)]);
  }

  without(...names: string[]): RecordHeaders {
    return new RecordHeaders(this.entries.filter(([name]) => !names.includes(name)));
  }

  [Symbol.iterator](): Iterator<Header> {
    return this.entries[Symbol.iterator]();
  }
}

type Pair = readonly [string, HeaderValue | readonly HeaderValue[] | undefined];

function pairsOf(init: HeadersInit): Pair[] {
  return Symbol.iterator in init ? [...init] : Object.entries(init);
}

function addHeaders(entries: Header[], pairs: readonly Pair[]): Header[] {
  for (const [name, values] of pairs) {
    if (Array.isArray(values)) for (const one of values as HeaderValue[]) entries.push(header(name, one));
    else if (values !== undefined) entries.push(header(name, values as HeaderValue));
  }
  return entries;
}

function header(name: string, value: HeaderValue): Header {
  if (value === null) return [name, null];
  if (typeof value === 'string' || value instanceof Uint8Array) return [name, Buffer.from(value)];
  throw new CodecError(`Header "${name}" must be text, bytes or null, but is of type ${typeof value}.`);
}

export function writeHeaders(headers: RecordHeaders, out: ByteWriter): void {
  out.varint(headers.entries.length);
  for (const [name, value] of headers.entries) {
    out.varint(Buffer.byteLength(name));
    out.text(name);
    out.varint(value ? value.length : -1);
    if (value) out.copy(value);
  }
}
