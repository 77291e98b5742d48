/**
 * Makes a function from source text that can see the names in `scope`. Each record type gets its own code, so that V8
 * sees one object shape at each access. Text from a user must go in through `JSON.stringify`.
 */
export function generate<F>(scope: Readonly<Record<string, unknown>>, source: string): F {
  // eslint-disable-next-line @typescript-eslint/no-implied-eval -- this is the one place that does
  const make = new Function(...Object.keys(scope), `'use strict'; return ${source};`) as (...values: unknown[]) => F;
  return make(...Object.values(scope));
}
