/** A piece of SQL. Its text is ours, and whatever else is put into it becomes a parameter. */
export class Sql {
  constructor(
    readonly texts: readonly string[],
    readonly values: readonly unknown[],
  ) {}
}

export function sql(texts: TemplateStringsArray, ...values: unknown[]): Sql {
  return new Sql(texts, values);
}

/** For keywords and quoted names. */
export function raw(text: string): Sql {
  return new Sql([text], []);
}

export function list(values: readonly unknown[], separator = ', '): Sql {
  return new Sql(['', ...values.slice(1).map(() => separator), ''], values);
}

/** `(a, b), (c, d)` */
export function tuples(rows: readonly (readonly unknown[])[]): Sql {
  const texts = ['(', ...rows[0].slice(1).map(() => ', '), ')'];
  return list(rows.map((row) => new Sql(texts, row)));
}

export function render(statement: Sql, placeholder: (number: number) => string): { text: string; values: unknown[] } {
  const values: unknown[] = [];
  let text = '';
  const add = (piece: Sql): void => {
    text += piece.texts[0];
    piece.values.forEach((value, index) => {
      if (value instanceof Sql) add(value);
      else text += placeholder(values.push(value));
      text += piece.texts[index + 1];
    });
  };
  add(statement);
  return { text, values };
}

/** Both databases allow 65,535 parameters, and MariaDB 16 MiB in a statement. */
const STATEMENT_VALUES = 30_000;
const STATEMENT_ROWS = 2000;
const STATEMENT_BYTES = 2 << 20;

/** Cuts rows into as many parts as it takes for each to fit one statement. */
export function inStatements<Row extends readonly unknown[]>(rows: readonly Row[]): Row[][] {
  const parts: Row[][] = [];
  const most = Math.min(STATEMENT_ROWS, STATEMENT_VALUES / (rows[0]?.length ?? 1));
  let bytes = Infinity;
  for (const row of rows) {
    if (bytes >= STATEMENT_BYTES || parts.at(-1)!.length >= most) {
      parts.push([]);
      bytes = 0;
    }
    parts.at(-1)!.push(row);
    for (const value of row) if (typeof value === 'string' || value instanceof Uint8Array) bytes += value.length;
  }
  return parts;
}
