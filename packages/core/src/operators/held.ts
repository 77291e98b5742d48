import { checkOptionNames } from '../options';
import type { Header } from '../records/headers';
import type { StreamRecord } from '../records/stream-record';
import { store, type StoreDefinition } from '../state/store';
import type { StateOptions } from './state-options';

/** For a step that holds records back. `version` and `migrate` are about their values. */
export type HoldOptions<V> = Omit<StateOptions<V>, 'codec'>;

/** A record in a store, which has its key. */
export interface Held<V> {
  readonly value: V;
  readonly timestamp: number;
  readonly headers: readonly Header[];
}

export function hold<V>({ value, timestamp, headers }: StreamRecord<unknown, V>): Held<V> {
  return { value, timestamp, headers: headers.entries };
}

/** The held record again, as an effect of a later record or a timer of its key. */
export function release<K, V>(held: Held<V>, cause: StreamRecord<K, unknown>): StreamRecord<K, V> {
  return cause.withValue(held.value).withTimestamp(held.timestamp).withHeaders(held.headers);
}

export function holdOptionsOf<V>(kind: string, options: HoldOptions<V>, ...others: string[]): HoldOptions<V> {
  checkOptionNames(`${kind}()`, options, ['name', ...others, 'version', 'migrate']);
  const { name, version, migrate } = store(options);
  return { name, version, migrate };
}

export function heldStore<V>({ name, version, migrate }: HoldOptions<V>, section = ''): StoreDefinition<Held<V>> {
  const migrateHeld = (stored: unknown, storedVersion: number): Held<V> => {
    const held = stored as Held<unknown>;
    return { ...held, value: migrate!(held.value, storedVersion) };
  };
  return store({ name, section, version, migrate: migrate && migrateHeld });
}
