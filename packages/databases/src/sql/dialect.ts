import { ConfigError } from '@rxactly/core/errors';
import type { Guard } from './guard';
import { raw, type Sql } from './sql';

export type Row = Record<string, unknown>;
/** `count` is how many rows a statement changed. */
export type Query = <R = Row>(statement: Sql) => Promise<{ rows: R[]; count: number }>;

/** `conflict`: try again at once. `outage`: try again later. `setup`: trying again is of no use. `data`: a row is to blame. */
export type ErrorKind = 'conflict' | 'outage' | 'setup' | 'data';

export interface TableName {
  readonly schema: string | undefined;
  readonly name: string;
}

/** All that differs between SQL databases. `Tx` is the driver's connection. */
export interface Dialect<Tx> {
  readonly system: string;
  /** Takes a connection from the user's pool. */
  connect(): Promise<Connection<Tx>>;
  /** For a connection that the user hands in. Throws for a pool. */
  queryOn(tx: Tx): Query;
  /** Of an error that the driver gave. */
  kindOf(error: unknown): ErrorKind;
  /** Matches the statements that would end a transaction. */
  readonly endsTransaction: RegExp;
  quote(name: string): Sql;
  /** The server's time, in milliseconds since 1970. */
  readonly now: Sql;
  /** Follows an INSERT. A row that exists stays as it is, but is waited for and locked. */
  orLock(keys: string, column: string): Sql;
  /** Follows a table's name where rows are picked by id. A scan would wait for other transactions' rows. */
  readonly byPrimaryKey: Sql;
  deleteFrom(table: Sql): Sql;
  /** It must not fail for a table that is missing, since that would spoil the caller's transaction. */
  hasTable(query: Query, table: TableName): Promise<boolean>;
  readonly types: Readonly<Record<'name' | 'serial' | 'bytes' | 'text', string>>;
  createTable(table: TableDefinition): string[];
  /** Keeps two processes from creating the tables at once. */
  readonly lockForCreation?: Sql;
  mirror(query: Query, table: MirroredTable): Promise<Mirror>;
}

export interface Connection<Tx> {
  readonly query: Query;
  /** The server ends the transaction if the client falls silent for this long, so that a zombie's locks go. */
  begin(idleMs: number): Promise<void>;
  /** What the user gets. Every statement on it goes through the guard. */
  guarded(guard: Guard): Tx;
  /** Gives false if the transaction that `begin` opened had been ended. */
  commit(): Promise<boolean>;
  /** Gives false if some writes could not be undone. */
  rollBack(): Promise<boolean>;
  release(): void;
  destroy(): void;
}

export interface TableDefinition {
  /** Quoted. */
  readonly table: string;
  readonly columns: readonly string[];
  readonly index?: { readonly name: string; readonly columns: string };
}

export interface MirroredTable extends TableName {
  readonly quoted: Sql;
  readonly keys: readonly string[];
  readonly columns: readonly string[];
}

/** How to write one of the user's tables. A row holds the keys and then the columns. */
export interface Mirror {
  /** One for each value of a row. */
  readonly toParameter: readonly ((value: unknown) => unknown)[];
  upsert(query: Query, insert: Sql): Promise<unknown>;
  /** The condition for the rows that have exactly these keys. */
  matching(keys: readonly unknown[][]): Sql;
}

export function qualified(dialect: Pick<Dialect<never>, 'quote'>, { schema, name }: TableName): string {
  return [schema, name].flatMap((part) => (part === undefined ? [] : dialect.quote(part).texts)).join('.');
}

/** A driver refuses a value that it cannot send with one of these. Its other errors are about the connection. */
export function isBadValue(error: unknown): boolean {
  return ['TypeError', 'RangeError'].includes((error as Error | undefined)?.name ?? '');
}

/** Both databases quote a name alike, each with its own mark. */
export function quoted(name: string, mark: string): Sql {
  if (typeof name === 'string' && name !== '' && !name.includes('\0'))
    return raw(mark + name.replaceAll(mark, mark + mark) + mark);
  throw new ConfigError(`The name of a schema, table or column must be text, but is ${JSON.stringify(name)}.`);
}

export function poolError(): ConfigError {
  return new ConfigError('Expected the connection that holds your transaction. A pool would write outside it.');
}
