import type { StandardSchemaV1 } from '@standard-schema/spec';
import type { Codec } from './codec';
import { readJson } from './json-reader';
import { readManyJson } from './json-run-reader';
import { writeJson } from './json-writer';
import { validatorOf } from './standard-schema';

const JSON_CODEC: Codec<unknown> = { format: 'json', decode: readJson, decodeMany: readManyJson, encode: writeJson };

/**
 * JSON in UTF-8. An integer past 2^53 is read as a bigint, and a bigint is written as a plain integer.
 *
 * @param schema Any Standard Schema (Zod, Valibot, ArkType). It checks each value that is read.
 * @example
 * topic('payments', { key: text(), value: json(Payment) });
 * topic('balances', { key: text(), value: json<Balance>() });
 */
export function json<T = unknown>(schema?: StandardSchemaV1<unknown, T>): Codec<T> {
  if (schema === undefined) return JSON_CODEC as Codec<T>;
  const validate = validatorOf(schema);
  return {
    format: 'json',
    decode: (bytes, start, end) => validate(readJson(bytes, start, end)),
    decodeMany(bytes, values) {
      try {
        return readManyJson(bytes, values)?.map((value) => validate(value));
      } catch {
        return undefined;
      }
    },
    encode: writeJson,
  };
}
