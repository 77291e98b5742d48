import { json } from '@rxactly/core/codecs/json';
import { decodeBuffer } from '@rxactly/core/codecs/standalone';
import { ConfigError, messageOf } from '@rxactly/core/errors';
import avsc from 'avsc';
import { type LogicalType, logicalTypeOf } from './logical-types';

/** A schema as an object, as the name of a primitive type, or as the text of an `.avsc` file. */
export type AvroSchema = string | object;

interface Base {
  /** The full name of a named type, and otherwise its kind. It names a union's branch. */
  readonly name: string;
  readonly aliases: readonly string[];
  readonly logical?: LogicalType;
}

export interface Primitive extends Base {
  readonly kind: 'null' | 'boolean' | 'int' | 'long' | 'float' | 'double' | 'bytes' | 'string';
}

export interface Field {
  readonly name: string;
  readonly aliases: readonly string[];
  readonly type: Shape;
  /** As the schema's JSON has it, unchecked: a writer's defaults play no part in reading. */
  readonly default: unknown;
}

export type RecordShape = Base & { readonly kind: 'record'; readonly fields: Field[] };
export type EnumShape = Base & { readonly kind: 'enum'; readonly symbols: string[]; readonly default?: string };
export type UnionShape = Base & { readonly kind: 'union'; readonly branches: Shape[] };
export type CollectionShape = Base & { readonly kind: 'array' | 'map'; readonly items: Shape };
export type FixedShape = Base & { readonly kind: 'fixed'; readonly size: number };

/** A schema with its names resolved. A recursive record refers to itself. */
export type Shape = Primitive | RecordShape | EnumShape | UnionShape | CollectionShape | FixedShape;

/** A type's definition, as the schema's JSON has it. */
export interface Definition {
  readonly type: unknown;
  readonly default?: string;
  readonly fields?: readonly { readonly default?: unknown }[];
  readonly logicalType?: unknown;
  readonly precision?: unknown;
  readonly scale?: unknown;
  readonly size?: unknown;
}

export function schemaJsonOf(schema: AvroSchema): unknown {
  if (typeof schema !== 'string' || /^[\w.]+$/.test(schema)) return schema;
  try {
    return decodeBuffer(json(), Buffer.from(schema));
  } catch (cause) {
    throw new ConfigError(`The schema cannot be read. ${messageOf(cause)}`, { cause });
  }
}

/** `references` define the names that the schema uses, each after those that it uses itself. */
export function parseSchema(schema: AvroSchema, references: readonly AvroSchema[] = []): Shape {
  const definitions = new Map<avsc.Type, Definition>();
  const stripped = new Set<unknown>();
  const options: Partial<avsc.ForSchemaOptions> = {
    // A table of its own, or a record's second version would clash with its first.
    registry: Object.create(null) as Record<string, avsc.Type>,
    wrapUnions: true,
    noAnonymousTypes: true,
    // avsc drops annotations, and refuses defaults that Java takes, so both are kept aside.
    typeHook(given) {
      if (typeof given !== 'object' || Array.isArray(given) || stripped.has(given)) return undefined;
      const definition = given as Definition;
      const fields = definition.fields?.map((field) => ({ ...field, default: undefined }));
      const bare = { ...definition, default: undefined, fields };
      stripped.add(bare);
      const type = avsc.Type.forSchema(bare as avsc.Schema, options);
      definitions.set(type, definition);
      return type;
    },
  };
  const sources = [...references, schema].map(schemaJsonOf);
  try {
    const types = sources.map((source) => avsc.Type.forSchema(source as avsc.Schema, options));
    return shapeOf(types.at(-1)!, definitions, new Map());
  } catch (cause) {
    const hint = messageOf(cause).startsWith('undefined type name') ? ' Define it, or list it in `references`.' : '';
    throw new ConfigError(`The Avro schema is invalid: ${messageOf(cause)}.${hint}`, { cause });
  }
}

function shapeOf(type: avsc.Type, definitions: Map<avsc.Type, Definition>, known: Map<avsc.Type, Shape>): Shape {
  const inner = (child: avsc.Type): Shape => known.get(child) ?? shapeOf(child, definitions, known);
  const definition = definitions.get(type);
  const base = { name: type.branchName ?? 'union', aliases: type.aliases ?? [] };
  const { types } = avsc;
  let shape: Shape;
  if (type instanceof types.RecordType) {
    known.set(type, (shape = { ...base, kind: 'record', fields: [] }));
    for (const [index, { name, aliases, type: fieldType }] of type.fields.entries()) {
      shape.fields.push({ name, aliases, type: inner(fieldType), default: definition!.fields![index].default });
    }
  } else if (type instanceof types.EnumType) {
    shape = { ...base, kind: 'enum', symbols: type.symbols, default: definition!.default };
  } else if (type instanceof types.WrappedUnionType) {
    shape = { ...base, kind: 'union', branches: type.types.map(inner) };
  } else if (type instanceof types.ArrayType) shape = { ...base, kind: 'array', items: inner(type.itemsType) };
  else if (type instanceof types.MapType) shape = { ...base, kind: 'map', items: inner(type.valuesType as avsc.Type) };
  else if (type instanceof types.FixedType) {
    shape = { ...base, kind: 'fixed', size: type.size, logical: logicalTypeOf(definition!) };
  } else
    shape = { ...base, kind: type.typeName as Primitive['kind'], logical: definition && logicalTypeOf(definition) };
  known.set(type, shape);
  return shape;
}

/** Whether a union's values say which branch they are, as in `{ string: 'a' }`. */
export function isWrapped(union: UnionShape): boolean {
  return union.branches.filter((branch) => branch.kind !== 'null').length > 1;
}

/** Equal for two schemas that give the same bytes the same meaning, whatever their docs, defaults and aliases. */
export function layoutOf(shape: Shape, seen = new Set<Shape>()): string {
  const name = shape.logical ? `${shape.name}:${shape.logical.name}:${shape.logical.scale ?? ''}` : shape.name;
  switch (shape.kind) {
    case 'record':
      if (seen.has(shape)) return name;
      seen.add(shape);
      return `${name}{${shape.fields.map((field) => `${field.name} ${layoutOf(field.type, seen)}`).join()}}`;
    case 'enum':
      return `${name}(${shape.symbols.join()})`;
    case 'union':
      return `[${shape.branches.map((branch) => layoutOf(branch, seen)).join()}]`;
    case 'array':
    case 'map':
      return `${name}<${layoutOf(shape.items, seen)}>`;
    case 'fixed':
      return `${name}(${shape.size})`;
    default:
      return name;
  }
}
