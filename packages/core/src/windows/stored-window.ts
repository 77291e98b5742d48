import { ByteReader } from '../bytes/byte-reader';
import type { Codec } from '../codecs/codec';
import type { StateOptions } from '../operators/state-options';
import { stateCodec } from '../state/state-codec';
import { store, type StoreDefinition } from '../state/store';

/** A window in its store, under its record key and its end. Times count back from the end, which keeps them small. */
export interface StoredWindow<S> {
  /** From its start to its end. */
  readonly length: number;
  /** From the latest of its records to its end. */
  readonly quiet: number;
  /** Undefined for a sliding window that holds no record yet. */
  readonly value: S | undefined;
  /** Set for a sliding window that no record defines, and that is kept only to begin others from. */
  readonly isHidden?: true;
}

const IS_EMPTY = 1;
const IS_NULL = 2;
const IS_HIDDEN = 4;

/** The user's `codec`, `version` and `migrate` are about the value alone. */
export function windowStore<S>({ name, version, migrate, codec }: StateOptions<S>): StoreDefinition<StoredWindow<S>> {
  const migrateWindow = (stored: unknown, storedVersion: number): StoredWindow<S> => {
    const window = stored as StoredWindow<S>;
    return window.value === undefined ? window : { ...window, value: migrate!(window.value, storedVersion) };
  };
  return store({ name, version, migrate: migrate && migrateWindow, codec: windowCodec(codec ?? stateCodec()) });
}

function windowCodec<S>(values: Codec<S>): Codec<StoredWindow<S>> {
  const reader = new ByteReader(Buffer.alloc(0));
  return {
    format: `rxactly-window-1 ${values.format}`,
    encode({ length, quiet, value, isHidden }, out) {
      const content = value === undefined ? IS_EMPTY : value === null && values.isNullable ? IS_NULL : 0;
      out.varint(content | (isHidden ? IS_HIDDEN : 0));
      out.varint(length);
      out.varint(quiet);
      if (content === 0) values.encode(value as S, out);
    },
    decode(bytes, from, to) {
      reader.bytes = bytes;
      reader.position = from;
      const flags = reader.varint();
      const length = reader.varint();
      const quiet = reader.varint();
      const value =
        flags & IS_EMPTY ? undefined : flags & IS_NULL ? (null as S) : values.decode(bytes, reader.position, to);
      return flags & IS_HIDDEN ? { length, quiet, value, isHidden: true } : { length, quiet, value };
    },
  };
}
