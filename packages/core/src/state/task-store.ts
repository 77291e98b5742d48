import { ByteWriter } from '../bytes/byte-writer';
import type { Codec } from '../codecs/codec';
import { CodecError, ConfigError } from '../errors';
import { FlowRecord } from '../records/stream-record';
import { largestEntry } from './changelog-writer';
import { type Copy, DELETION } from './copy';
import type { Expiry } from './expiry';
import { KeyEncoder } from './keys/key-encoder';
import { Span } from './keys/span';
import { AFTER_ALL_PARTS, isList, LONGEST_KEY_BYTES, readKey, sectionPrefix, writeKey } from './keys/store-key';
import { scan } from './scan';
import type { Store, StoreDefinition, StoreEntry, StoreKey, StoreRange } from './store';
import { framesOf, timeOf, ValueFormat } from './stored-value';

const encoder = new KeyEncoder();
const valueBytes = new ByteWriter();
const boundBytes = new ByteWriter();
const encodedValue = new Span();
const lowerBound = new Span();
const upperBound = new Span();

/** One section of a copy, in the user's keys and values. */
export class TaskStore<V> implements Store<V> {
  private readonly section: Span;
  private readonly format: ValueFormat<V>;
  private readonly largestEntry: number;

  constructor(
    private readonly definition: StoreDefinition<V>,
    private readonly keyCodec: Codec<unknown>,
    private readonly copy: Copy,
    private readonly expiry: Expiry | undefined,
    private readonly committedOnly: boolean,
  ) {
    this.section = sectionPrefix(definition.section);
    this.format = new ValueFormat(definition, keyCodec.framingBytes ?? 0);
    this.largestEntry = largestEntry(copy.changelog);
  }

  get(key: StoreKey): V | undefined {
    const stored = this.find(key);
    return stored && this.format.read(stored);
  }

  has(key: StoreKey): boolean {
    return this.find(key) !== undefined;
  }

  set(key: StoreKey, value: V): void {
    const { expiry } = this;
    const time = expiry && (recordTimeOf(key) ?? this.refuseUndated());
    valueBytes.length = 0;
    this.format.write(key, value, time, valueBytes);
    const encodedKey = encoder.encode(this.section, key);
    if (encodedKey.length > LONGEST_KEY_BYTES || encodedKey.length + valueBytes.length > this.largestEntry) {
      this.refuseSize(encodedKey);
    }
    this.copy.table.put(encodedKey, encoder.hash, encodedValue.point(valueBytes, 0, valueBytes.length));
    expiry?.noteWrite(time!);
  }

  delete(key: StoreKey): void {
    const encodedKey = encoder.encode(this.section, key);
    if (this.copy.read(encodedKey, encoder.hash, false)) this.copy.table.put(encodedKey, encoder.hash, DELETION);
  }

  range({ prefix, from, to, reverse = false, limit = Infinity }: StoreRange = {}): StoreEntry<V>[] {
    if (!(limit >= 0)) throw new ConfigError(`The limit of a range must be 0 or more, but is ${limit}.`);
    const entries: StoreEntry<V>[] = [];
    if (limit < 1) return entries;
    const { section, committedOnly, expiry, keyCodec } = this;
    boundBytes.length = 0;
    section.writeTo(boundBytes);
    if (prefix !== undefined) writeKey(prefix, boundBytes);
    const prefixLength = boundBytes.length;
    if (from !== undefined) writeKey(from, boundBytes);
    const fromLength = boundBytes.length;
    upperBound.point(boundBytes, 0, prefixLength).writeTo(boundBytes);
    if (to !== undefined) writeKey(to, boundBytes);
    else boundBytes.byte(AFTER_ALL_PARTS);
    lowerBound.point(boundBytes, 0, fromLength);
    upperBound.point(boundBytes, fromLength, boundBytes.length - fromLength);

    const time = expiry && recordTimeOf(prefix);
    scan(this.copy, { section, from: lowerBound, to: upperBound, reverse, committedOnly }, (key, stored) => {
      if (expiry?.hasExpired(timeOf(stored), time)) return true;
      const parts = readKey(key, prefixLength, keyCodec, framesOf(stored));
      return entries.push({ key: parts, value: this.format.read(stored) }) + 1 <= limit;
    });
    return entries;
  }

  private find(key: StoreKey): Span | undefined {
    const encodedKey = encoder.encode(this.section, key);
    const stored = this.copy.read(encodedKey, encoder.hash, this.committedOnly);
    return stored && this.expiry?.hasExpired(timeOf(stored), recordTimeOf(key)) ? undefined : stored;
  }

  private refuseUndated(): never {
    throw new ConfigError(`Store "${this.definition.name}" has expireAfter, so its keys must begin with a record.`);
  }

  private refuseSize(encodedKey: Span): never {
    const { name } = this.definition;
    throw new CodecError(
      encodedKey.length > LONGEST_KEY_BYTES
        ? `A key of ${encodedKey.length} bytes is too long for store "${name}", which takes ${LONGEST_KEY_BYTES}. ` +
            'Use a shorter key, such as a hash of this one.'
        : `An entry of ${encodedKey.length + valueBytes.length} bytes is too large for store "${name}", whose ` +
            `changelog takes ${this.largestEntry}. Spread the value over several keys, or raise max.message.bytes ` +
            `of topic "${this.copy.changelog.topic.name}".`,
    );
  }
}

function recordTimeOf(key: StoreKey | undefined): number | undefined {
  const first = key !== undefined && isList(key) ? key[0] : key;
  return first instanceof FlowRecord ? first.timestamp : undefined;
}
