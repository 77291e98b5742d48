export { avro, type AvroOptions } from './avro/avro';
export type { AvroValue } from './avro/avro-value';
export type { AvroSchema } from './avro/schema';
export type { JsonSchemaOptions } from './json-schema/json-schema-format';
export type { ProtobufOptions } from './protobuf/protobuf-format';
export type { SubjectOptions } from './registry/registry-codec';
export { schemaRegistry, type SchemaRegistry, type SchemaRegistryOptions } from './registry/schema-registry';
export type { SubjectStrategy } from './registry/writing-schema';
