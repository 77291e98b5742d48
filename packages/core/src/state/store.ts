import type { Codec } from '../codecs/codec';
import { ConfigError } from '../errors';
import type { RecordKey } from '../records/record-key';
import type { StreamRecord } from '../records/stream-record';
import { type Duration, toMillis } from '../time/duration';

const LATEST_VERSION = 100_000_000;

export interface StoreOptions<V> {
  /** Names the state and its changelog topic. Letters, digits, `-` and `_`. */
  readonly name: string;
  /** Tells apart several stores of one step, which then share the name and its changelog. */
  readonly section?: string;
  /** By default, any plain data, with Date, Map, Set, BigInt and Buffer. */
  readonly codec?: Codec<V>;
  /** Raise it when the values' shape changes. It starts at 1. */
  readonly version?: number;
  /** Brings a value that was stored under an earlier version up to this one, when it is read. */
  readonly migrate?: (stored: unknown, storedVersion: number) => V;
  /**
   * Keys must then begin with a record. An entry is absent for records dated this long after the one that set it, and
   * is in time removed from the disk and the changelog.
   */
  readonly expireAfter?: Duration;
}

/** Declares a store. It is plain data: `context.store(definition)` gives a task's own part of it. */
export interface StoreDefinition<V = unknown> extends StoreOptions<V> {
  readonly section: string;
  readonly version: number;
  readonly expireAfter?: number;
}

export function store<V>(options: StoreOptions<V>): StoreDefinition<V> {
  const { name, section = '', version = 1, codec, migrate } = options;
  if (typeof name !== 'string' || !/^[\w-]{1,200}$/.test(name)) {
    throw new ConfigError(
      `A store's name must be 1 to 200 letters, digits, "-" or "_", but is ${JSON.stringify(name)}.`,
    );
  }
  const refuse = (problem: string): never => {
    throw new ConfigError(`Store "${name}": ${problem}.`);
  };
  if (typeof section !== 'string' || !/^[ -~]{0,200}$/.test(section)) {
    refuse('section must be at most 200 printable ASCII characters');
  }
  if (!Number.isInteger(version) || version < 1 || version > LATEST_VERSION) {
    refuse(`version must be a whole number from 1 to ${LATEST_VERSION}, but is ${version}`);
  }
  if (migrate !== undefined && typeof migrate !== 'function') refuse('migrate must be a function');
  if (codec !== undefined && (typeof codec?.encode !== 'function' || typeof codec.decode !== 'function')) {
    refuse('codec must be a codec, such as json()');
  }
  const expireAfter =
    options.expireAfter === undefined ? undefined : toMillis(options.expireAfter, `expireAfter of store "${name}"`);
  if (expireAfter === 0) refuse('expireAfter must be at least one millisecond');
  return { name, section, version, codec, migrate, expireAfter };
}

/** A record stands for its key. Parts sort by type first, then by value; record keys sort by their bytes. */
export type KeyPart = StreamRecord<unknown, unknown> | RecordKey | string | number | bigint | Uint8Array;
export type StoreKey = KeyPart | readonly KeyPart[];

export interface StoreRange {
  /** Only keys that begin with these parts. `from` and `to` are the parts after them. */
  readonly prefix?: StoreKey;
  /** Included, as is every key that begins with it. */
  readonly from?: StoreKey;
  /** Excluded, as is every key that begins with it. */
  readonly to?: StoreKey;
  readonly reverse?: boolean;
  readonly limit?: number;
}

export interface StoreEntry<V> {
  /** The parts after the prefix. A record's key comes back as a `RecordKey`. */
  readonly key: readonly KeyPart[];
  readonly value: V;
}

/** One task's part of a store. Values are copied in and out, so changing one changes nothing until it is set. */
export interface Store<V> {
  get(key: StoreKey): V | undefined;
  has(key: StoreKey): boolean;
  set(key: StoreKey, value: V): void;
  delete(key: StoreKey): void;
  /** In key order, as of the call. It costs a logarithm of the store's size, plus the entries that it gives. */
  range(range?: StoreRange): StoreEntry<V>[];
}
