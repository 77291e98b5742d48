import { bytes } from '@rxactly/core/codecs/bytes';
import { json } from '@rxactly/core/codecs/json';
import { encodeToBuffer } from '@rxactly/core/codecs/standalone';
import type { FetchedSchema } from '../registry/registry-client';
import { type SchemaFormat, sourceOf } from '../registry/schema-format';
import { type AvroOptions, decoderOf, encoderOf } from './avro';
import { type AvroSchema, layoutOf, parseSchema, schemaJsonOf, type Shape } from './schema';

export function avroFormat(schema: AvroSchema, options: AvroOptions): SchemaFormat<unknown> {
  const { references: given = [] } = options;
  const reader = parseSchema(schema, given);
  const encode = encoderOf(reader, options);
  decoderOf(reader, reader, options); // A wrong option shows now, and not at the first record.
  const text = textOf(schema);
  const references = new Map(given.map((one, index) => [parseSchema(one, given.slice(0, index)).name, textOf(one)]));

  // Confluent's serializers write a bare `bytes` schema as the bytes themselves, with no length.
  const isRaw = (shape: Shape): boolean => shape.kind === 'bytes' && !shape.logical;
  return {
    type: 'AVRO',
    recordName: 'fields' in reader || 'symbols' in reader || 'size' in reader ? reader.name : undefined,
    layout: layoutOf(reader),
    source: sourceOf(text, references, (user, name) => mentions(schemaJsonOf(user), name)),
    own: { type: 'AVRO', text, references },
    layoutOf: (fetched) => layoutOf(shapeOf(fetched)),
    decoderFor(fetched) {
      const writer = shapeOf(fetched);
      return isRaw(writer) && isRaw(reader) ? bytes().decode : decoderOf(writer, reader, options);
    },
    encoderFor: () => (isRaw(reader) ? (bytes().encode as typeof encode) : encode),
  };
}

function shapeOf({ text, references }: FetchedSchema): Shape {
  return parseSchema(text, [...references.values()]);
}

function textOf(schema: AvroSchema): string {
  return String(encodeToBuffer(json(), schemaJsonOf(schema)));
}

/** Whether a schema's JSON uses the type of that full name. */
function mentions(schema: unknown, wanted: string, space = ''): boolean {
  if (typeof schema === 'string') return (schema.includes('.') || !space ? schema : `${space}.${schema}`) === wanted;
  if (Array.isArray(schema)) return schema.some((branch) => mentions(branch, wanted, space));
  const { name = '', namespace = space, fields = [], items, values } = schema as Parts;
  const inner = name.includes('.') ? name.slice(0, name.lastIndexOf('.')) : (namespace ?? '');
  const children = [items, values, ...fields.map((field) => field.type)];
  return children.some((child) => child !== undefined && mentions(child, wanted, inner));
}

interface Parts {
  readonly name?: string;
  readonly namespace?: string | null;
  readonly fields?: readonly { readonly type: unknown }[];
  readonly items?: unknown;
  readonly values?: unknown;
}
