import type { StreamRecord } from '@rxactly/core';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import type { SinkHandler, SinkOptions } from '../sink';
import { type Dialect, type Mirror, qualified } from './dialect';
import { inStatements, list, raw, sql, tuples } from './sql';

export interface UpsertOptions<V> extends Omit<SinkOptions<V>, 'sendsTo'> {
  readonly table: string;
  /** By default, the connection's. */
  readonly schema?: string;
  /** The column that holds the record's key, or several, if the key is an object with those fields. */
  readonly key: string | readonly string[];
  /** The fields of the value to store, in columns of the same names. One that is missing is stored as NULL. */
  readonly columns: readonly (keyof NonNullable<V> & string)[];
}

/** Keeps one row per key, with the key's last value. A tombstone deletes it. */
export function upsertHandler<K, V, Tx>(dialect: Dialect<Tx>, options: UpsertOptions<V>): SinkHandler<K, V, Tx> {
  const { table: name, schema, key } = options;
  const keys = [key].flat();
  if (!Array.isArray(options.columns) || keys.length === 0)
    throw new ConfigError(`upsert "${options.name}" needs a key and an array of columns.`);
  const columns = (options.columns as string[]).filter((column) => !keys.includes(column));
  const quoted = raw(qualified(dialect, { schema, name }));
  const names = list([...keys, ...columns].map((column) => dialect.quote(column)));
  let known: Mirror | undefined;

  return async (records, tx) => {
    const query = dialect.queryOn(tx);
    const mirror = (known ??= await dialect.mirror(query, { schema, name, quoted, keys, columns }));
    const parameter = (value: unknown, index: number): unknown =>
      value === null || value === undefined ? null : mirror.toParameter[index](value);
    // PostgreSQL refuses a statement that has one key twice.
    const last = new Map<string, { row: unknown[]; value: unknown }>();
    for (const record of records) {
      const row = keyOf(record, key).map(parameter);
      last.set(identityOf(row), { row, value: record.value });
    }
    const gone: unknown[][] = [];
    const rows: unknown[][] = [];
    for (const { row, value } of last.values()) {
      if (value !== null) for (const column of columns) row.push(parameter(fieldOf(value, column), row.length));
      (value === null ? gone : rows).push(row);
    }
    for (const part of inStatements(gone)) await query(sql`DELETE FROM ${quoted} WHERE ${mirror.matching(part)}`);
    for (const part of inStatements(rows))
      await mirror.upsert(query, sql`INSERT INTO ${quoted} (${names}) VALUES ${tuples(part)}`);
  };
}

function keyOf({ key }: StreamRecord<unknown, unknown>, columns: string | readonly string[]): unknown[] {
  if (key === null) throw new CodecError('The record has no key, and upsert works by key. Give it one with keyBy.');
  const parts = typeof columns === 'string' ? [key] : columns.map((column) => fieldOf(key, column));
  if (parts.every((part) => part !== null && part !== undefined && !isStructure(part))) return parts;
  throw new CodecError(
    "The record's key does not fit. For a key that is an object, list its fields, as in key: ['id'], and leave none null.",
  );
}

function fieldOf(value: unknown, field: string): unknown {
  if (typeof value === 'object') return (value as Record<string, unknown>)[field];
  throw new CodecError(`Expected an object with field "${field}", but got a ${typeof value}.`);
}

function identityOf(key: unknown[]): string {
  const texts = key.map((part) => (typeof part === 'object' ? JSON.stringify(part) : String(part as string)));
  return texts.length === 1 ? texts[0] : JSON.stringify(texts);
}

/** What goes into a column as JSON. */
export function isStructure(value: unknown): value is object {
  return typeof value === 'object' && !(value instanceof Date) && !ArrayBuffer.isView(value);
}
