import { fieldName } from '@rxactly/core/codecs/error-wording';
import { json } from '@rxactly/core/codecs/json';
import { encodeToBuffer } from '@rxactly/core/codecs/standalone';
import { CodecError, ConfigError, messageOf } from '@rxactly/core/errors';
import { Ajv, type ValidateFunction } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { schemaJsonOf } from '../avro/schema';
import type { FetchedSchema } from '../registry/registry-client';
import { type SchemaFormat, sourceOf } from '../registry/schema-format';

export interface JsonSchemaOptions {
  /** The schemas that `$ref`s point to, by the name that they use. */
  readonly references?: Readonly<Record<string, string | object>>;
}

const textOf = (schema: string | object): string => String(encodeToBuffer(json(), schemaJsonOf(schema)));

export function jsonSchemaFormat(schema: string | object, options: JsonSchemaOptions): SchemaFormat<unknown> {
  const references = new Map(Object.entries(options.references ?? {}).map(([name, one]) => [name, textOf(one)]));
  const own: FetchedSchema = { type: 'JSON', text: textOf(schema), references };
  const source = sourceOf(own.text, references, (text, name) => text.includes(`"$ref":"${name}`));
  const validate = compile(own);
  const { decode, encode } = json();

  const check = (value: unknown, bytes: Buffer, start: number, end: number): void => {
    // To JSON Schema a bigint is a number and a Date is a string, so the bytes have the last word.
    if (validate(value) || validate(JSON.parse(bytes.toString('utf8', start, end).trimStart()))) return;
    const { instancePath, message } = validate.errors!.at(-1)!;
    throw new CodecError(
      `The JSON does not match its schema: ${fieldName(instancePath.split('/').slice(1))} ${message}.`,
    );
  };

  return {
    type: 'JSON',
    recordName: (validate.schema as { title?: string }).title,
    layout: layoutOf(own),
    source,
    own,
    layoutOf,
    decoderFor: () => (bytes, start, end) => {
      const value = decode(bytes, start, end);
      check(value, bytes, start, end);
      return value;
    },
    encoderFor: () => (value, out) => {
      const start = out.length;
      encode(value, out);
      check(value, out.bytes, start, out.length);
    },
  };
}

function compile({ text, references }: FetchedSchema): ValidateFunction {
  const schema = JSON.parse(text) as { $schema?: string };
  const draft = String(schema.$schema);
  const Validator = draft.includes('2020-12') ? Ajv2020 : draft.includes('2019-09') ? Ajv2019 : Ajv;
  // Registries hold schemas with keywords of their own, such as `connect.type`.
  const ajv = new Validator({ strict: false, validateSchema: false, validateFormats: false, ownProperties: true });
  try {
    for (const [name, reference] of references) ajv.addSchema(JSON.parse(reference) as object, name);
    return ajv.compile(schema);
  } catch (cause) {
    throw new ConfigError(`The JSON Schema is invalid: ${messageOf(cause)}`, { cause });
  }
}

/** The schema with its keys sorted. */
function layoutOf({ text }: FetchedSchema): string {
  return JSON.stringify(JSON.parse(textOf(text)), (_, value: unknown) =>
    typeof value === 'object' && value !== null && !Array.isArray(value)
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)))
      : value,
  );
}
