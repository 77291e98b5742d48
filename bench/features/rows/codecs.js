// Each row reads a topic and writes it again, in one codec.
import { bytes, float64, int32, int64, json, nullable, text } from 'rxactly';
import { avro } from 'rxactly/avro';
import { centsOf, input, paymentOf } from '../inputs.js';
import { pipeline } from '../pipeline.js';
import { fieldsAs, Payment, registryOf } from './schemas.js';

const LIBRARIES = {
  Zod: ({ z }) => z.object(fieldsAs(z.number(), z.string())),
  Valibot: ({ number, object, string }) => object(fieldsAs(number(), string())),
  ArkType: ({ type }) => type(fieldsAs('number', 'string')),
};

/** A library is loaded only by its own row. */
function validated([library, schemaOf]) {
  const name = `json(schema), ${library}`;
  return {
    ...pipeline(name),
    async measure(rig, count) {
      const codec = json(schemaOf(await import(library.toLowerCase())));
      return pipeline(name, { read: () => codec }).measure(rig, count);
    },
  };
}

const numbers = (name, codec, make = centsOf) =>
  pipeline(`${name}()`, { input: input(name, { codec, make }), model: (cents) => Number(cents), weigh: Number });
const lengths = { model: (payment) => JSON.stringify(payment).length, weigh: (value) => value.length };
const changed = (name, change) => input(name, { make: (id, key) => ({ ...paymentOf(id, key), ...change(id) }) });
const inRegistry = (name, codecOf) => ({
  needs: 'registry',
  input: input(name, { codec: (servers) => codecOf(registryOf(servers)) }),
});

const JsonSchema = { type: 'object', properties: fieldsAs({ type: 'integer' }, { type: 'string' }) };
const protoFields = Object.entries({ ...fieldsAs('int32', 'string'), at: 'int64' });
const proto = `syntax = "proto3"; message Payment { ${protoFields.map(([name, type], at) => `${type} ${name} = ${at + 1};`).join(' ')} }`;

export const codecs = [
  ...Object.entries(LIBRARIES).map(validated),
  pipeline('json(), nested with arrays', {
    input: changed('nested', (id) => ({ note: undefined, lines: [{ sku: id, tags: ['a'] }, { sku: 7 }] })),
  }),
  pipeline('json(), fractions', { input: changed('fractions', (id) => ({ rate: id / 7, price: centsOf(id) / 100 })) }),
  pipeline('json(), an integer past 2^53', { input: changed('big', (id) => ({ id: 2n ** 62n + BigInt(id) })) }),
  pipeline('nullable(json())', { read: () => nullable(json()), write: () => nullable(json()) }),
  pipeline('text()', { ...lengths, read: text, write: text }),
  pipeline('bytes()', { ...lengths, read: bytes, write: bytes }),
  numbers('int32', () => int32()),
  numbers(
    'int64',
    () => int64(),
    (id) => BigInt(centsOf(id)),
  ),
  numbers('float64', () => float64()),
  pipeline('avro()', { input: input('avro', { codec: () => avro(Payment) }) }),
  pipeline(
    'registry JSON Schema',
    inRegistry('json-schema', (registry) => registry.json(JsonSchema)),
  ),
  pipeline(
    'registry Protobuf',
    inRegistry('protobuf', (registry) => registry.protobuf(proto)),
  ),
];
