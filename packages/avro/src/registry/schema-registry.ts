import type { Codec } from '@rxactly/core/codecs/codec';
import type { AvroOptions } from '../avro/avro';
import { avroFormat } from '../avro/avro-format';
import type { AvroValue } from '../avro/avro-value';
import type { AvroSchema } from '../avro/schema';
import { jsonSchemaFormat, type JsonSchemaOptions } from '../json-schema/json-schema-format';
import { protobufFormat, type ProtobufOptions } from '../protobuf/protobuf-format';
import { RegistryClient } from './registry-client';
import { registryCodec, type SubjectOptions } from './registry-codec';
import { type RegistryConnection, RegistryHttp } from './registry-http';
import type { SchemaFormat } from './schema-format';

/** The connection, and defaults for the codecs' own options. */
export type SchemaRegistryOptions = RegistryConnection & Omit<SubjectOptions, 'id'>;

/** Makes codecs for Confluent's wire format, which share one connection and one cache. */
export class SchemaRegistry {
  // Really private, so that logging a registry shows no password.
  readonly #client: RegistryClient;
  readonly #defaults: SubjectOptions;

  constructor({ subject, register, unknownId, ...connection }: SchemaRegistryOptions) {
    this.#client = new RegistryClient(new RegistryHttp(connection));
    this.#defaults = { subject, register, unknownId };
  }

  /** Writes with this schema, and reads any compatible version as this schema. */
  avro<const S extends AvroSchema, const O extends AvroOptions & SubjectOptions = object>(
    schema: S,
    options?: O,
  ): Codec<AvroValue<S, O>>;
  /** For a schema that TypeScript cannot see, such as one read from a file. */
  avro<T>(schema: AvroSchema, options?: AvroOptions & SubjectOptions): Codec<T>;
  avro(schema: AvroSchema, options: AvroOptions & SubjectOptions = {}): Codec<unknown> {
    return this.codec(avroFormat(schema, options), options);
  }

  /** JSON as `json()` reads and writes it, checked both ways against this JSON Schema. */
  json<T = unknown>(schema: string | object = {}, options: JsonSchemaOptions & SubjectOptions = {}): Codec<T> {
    return this.codec(jsonSchemaFormat(schema, options), options);
  }

  /** A message of this `.proto` text, as plain data. */
  protobuf<T = Record<string, unknown>>(proto: string, options: ProtobufOptions & SubjectOptions = {}): Codec<T> {
    return this.codec(protobufFormat(proto, options), options);
  }

  private codec<T>(format: SchemaFormat<unknown>, options: SubjectOptions): Codec<T> {
    return registryCodec(this.#client, format, { ...this.#defaults, ...options }) as Codec<T>;
  }
}

/**
 * Nothing is fetched until an app starts.
 *
 * @example
 * const registry = schemaRegistry({ host: 'http://localhost:8081' });
 * topic('orders', { key: text(), value: registry.avro(Order) });
 */
export function schemaRegistry(options: SchemaRegistryOptions): SchemaRegistry {
  return new SchemaRegistry(options);
}
