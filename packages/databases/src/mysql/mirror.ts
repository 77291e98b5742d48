import { ConfigError } from '@rxactly/core/errors';
import { type Mirror, type MirroredTable, type Query, quoted, type TableName } from '../sql/dialect';
import { list, type Sql, sql, tuples } from '../sql/sql';
import { isStructure } from '../sql/upsert';

const SUBQUERY_HAS_TWO_ROWS = 1242;

export const quote = (name: string): Sql => quoted(name, '`');

export function isTable({ schema, name }: TableName): Sql {
  return sql`table_schema = ${schema ?? sql`DATABASE()`} AND table_name = ${name}`;
}

/**
 * MySQL takes any unique key for a duplicate, and its usual collations take "a", "A" and "á" for one. Either would let
 * one key's record change another's row. So keys are also compared as bytes.
 */
export async function mirror(query: Query, table: MirroredTable): Promise<Mirror> {
  const { keys, columns } = table;
  await checkTable(query, table);
  const { rows } = await query<{ name: string }>(
    sql`SELECT column_name AS name FROM information_schema.columns WHERE ${isTable(table)} AND collation_name IS NOT NULL`,
  );
  const isText = (column: string): boolean => rows.some(({ name }) => name.toLowerCase() === column.toLowerCase());
  const exact = (column: string, value: Sql): Sql =>
    isText(column) ? sql`CAST(CONVERT(${value} USING utf8mb4) AS BINARY)` : value;
  const stored = list(keys.map((key) => exact(key, quote(key))));
  const incoming = list(keys.map((key) => exact(key, sql`VALUES(${quote(key)})`)));
  const first = quote(keys[0]);
  // An expression cannot raise an error but by causing one.
  const changes = list([
    sql`${first} = IF((${stored}) = (${incoming}), ${first}, (SELECT ${first} UNION ALL SELECT ${first}))`,
    ...columns.map((column) => sql`${quote(column)} = VALUES(${quote(column)})`),
  ]);
  return {
    // Text that is compared with a number is read as one, so a key of 0 would match "abc".
    toParameter: [...keys, ...columns].map((column) => (isText(column) ? toText : toValue)),
    upsert: (query, insert) =>
      query(sql`${insert} ON DUPLICATE KEY UPDATE ${changes}`).catch((error: Error & { errno?: number }) => {
        if (error.errno !== SUBQUERY_HAS_TWO_ROWS) throw error;
        throw new Error(
          `The row collides with that of another key in ${table.quoted.texts[0]}: by a second unique key, or by a ` +
            'collation that takes both keys for one.',
          { cause: error },
        );
      }),
    matching(part) {
      const asBytes = part.map((key) =>
        key.map((value, index) => (isText(keys[index]) ? Buffer.from(value as string) : value)),
      );
      return sql`(${list(keys.map(quote))}) IN (${tuples(part)}) AND (${stored}) IN (${tuples(asBytes)})`;
    },
  };
}

async function checkTable(query: Query, table: MirroredTable): Promise<void> {
  const name = table.quoted.texts[0];
  const [found] = (await query(sql`SELECT engine AS kind FROM information_schema.tables WHERE ${isTable(table)}`)).rows;
  if (!found) throw new ConfigError(`MySQL has no table ${name}.`);
  if (found.kind !== 'InnoDB') throw new ConfigError(`Table ${name} must be InnoDB, or it has no transactions.`);
  const { rows } = await query<{ name: string; field: string | null }>(
    sql`SELECT index_name AS name, column_name AS field FROM information_schema.statistics WHERE ${isTable(table)} AND non_unique = 0`,
  );
  const setOf = (fields: readonly (string | null)[]): string => fields.map(String).sort().join().toLowerCase();
  const fieldsOf = (index: string): string => setOf(rows.filter((row) => row.name === index).map((row) => row.field));
  if (!rows.some((row) => fieldsOf(row.name) === setOf(table.keys)))
    throw new ConfigError(`Table ${name} needs a primary or unique key on exactly (${table.keys.join(', ')}).`);
}

function toValue(value: unknown): unknown {
  if (isStructure(value)) return JSON.stringify(value);
  return value instanceof Uint8Array ? Buffer.from(value.buffer, value.byteOffset, value.length) : value;
}

function toText(value: unknown): unknown {
  if (value instanceof Date) return value.toISOString();
  return typeof value === 'object' ? toValue(value) : String(value as string);
}
