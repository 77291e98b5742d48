import { generate } from '@rxactly/core/codecs/generate';
import { FieldFault, within } from '@rxactly/core/codecs/error-wording';
import { defaultBytesOf } from './defaults';
import { AvroInput } from './input';
import { branchFor, canRead, fieldFor } from './matching';
import {
  type CollectionShape,
  type EnumShape,
  type Field,
  isWrapped,
  type RecordShape,
  type Shape,
  type UnionShape,
} from './schema';
import { skip } from './skipper';

export type Read = (input: AvroInput) => unknown;

/** The bytes may be good, but the reader's schema has no place for them. */
export class SchemaMismatch extends FieldFault {}

/** Compiles a function that reads what one schema wrote, and gives the values of another. */
export class ReaderCompiler {
  private readonly records = new Map<Shape, Map<Shape, Read>>();

  constructor(private readonly longs: 'bigint' | 'number') {}

  compile(writer: Shape, reader: Shape): Read {
    if (writer.kind === 'union') return this.fromUnion(writer, reader);
    if (reader.kind === 'union') return this.intoUnion(writer, reader);
    if (!canRead(writer, reader)) throw mismatch(writer, reader);
    const read = this.base(writer, reader);
    // A decimal is read at the scale that it was written with.
    const logical = reader.logical?.name === 'decimal' ? (writer.logical ?? reader.logical) : reader.logical;
    const fromBase = logical?.fromBase;
    if (fromBase) return (input) => fromBase(read(input) as never);
    if (reader.kind !== 'long') return read;
    return this.longs === 'bigint' ? (input) => BigInt(input.long()) : readSafeLong;
  }

  private base(writer: Exclude<Shape, UnionShape>, reader: Shape): Read {
    switch (writer.kind) {
      case 'null':
        return () => null;
      case 'boolean':
        return (input) => input.boolean();
      case 'int':
        return (input) => input.int();
      case 'long':
        return reader.kind === 'long' ? (input) => input.long() : (input) => Number(input.long());
      case 'float':
        return (input) => input.float();
      case 'double':
        return (input) => input.double();
      case 'bytes':
      case 'string':
        return reader.kind === 'string' ? (input) => input.string() : (input) => input.fixed(input.int());
      case 'fixed':
        return (input) => input.fixed(writer.size);
      case 'enum':
        return enumReader(writer, reader as EnumShape);
      case 'array':
        return arrayReader(this.compile(writer.items, (reader as CollectionShape).items));
      case 'map':
        return mapReader(this.compile(writer.items, (reader as CollectionShape).items));
      case 'record':
        return this.records.get(writer)?.get(reader) ?? this.record(writer, reader as RecordShape);
    }
  }

  /** A branch that cannot be read fails only the records that use it. */
  private fromUnion({ branches }: UnionShape, reader: Shape): Read {
    const readers = branches.map((branch) => {
      try {
        return this.compile(branch, reader);
      } catch (error) {
        return failing(error);
      }
    });
    return (input) => readers[input.choice(readers.length)](input);
  }

  private intoUnion(writer: Shape, reader: UnionShape): Read {
    const branch = branchFor(writer, reader);
    if (!branch) throw mismatch(writer, reader);
    const read = this.compile(writer, branch);
    if (branch.kind === 'null' || !isWrapped(reader)) return read;
    return generate({ read }, `(input) => ({ ${keyOf(branch.name)}: read(input) })`);
  }

  private record(writer: RecordShape, reader: RecordShape): Read {
    const known = this.records.get(writer) ?? new Map<Shape, Read>();
    this.records.set(writer, known);
    let read: Read;
    known.set(reader, (input) => read(input));
    try {
      known.set(reader, (read = this.generateRecord(writer, reader)));
      return read;
    } catch (error) {
      // A recursive type may already hold the stand-in above.
      read = failing(error);
      known.delete(reader);
      throw error;
    }
  }

  private generateRecord(writer: RecordShape, reader: RecordShape): Read {
    const scope: Record<string, unknown> = { names: writer.fields.map((field) => field.name), within };
    const sources = new Map<Field, string>();
    const steps = writer.fields.map((written, index) => {
      const field = fieldFor(written, writer, reader);
      if (field) sources.set(field, `value${index}`);
      scope[`read${index}`] = field
        ? inField(field, () => this.compile(written.type, field.type))
        : (input: AvroInput): void => skip(written.type, input);
      return `at = ${index}; const value${index} = read${index}(input);`;
    });
    const properties = reader.fields.map((field, index) => {
      if (!sources.has(field)) scope[`default${index}`] = inField(field, () => this.defaultOf(field));
      return `${keyOf(field.name)}: ${sources.get(field) ?? `default${index}()`}`;
    });
    return generate(
      scope,
      `(input) => {
        let at = 0;
        try { ${steps.join('\n')} return { ${properties.join()} }; } catch (error) { throw within(error, names[at]); }
      }`,
    );
  }

  private defaultOf(field: Field): () => unknown {
    const bytes = defaultBytesOf(field);
    if (!bytes) throw new SchemaMismatch('was not written, and has no default in your schema');
    const read = this.compile(field.type, field.type);
    return () => read(new AvroInput(bytes, 0, bytes.length));
  }
}

/** In a literal, a plain `__proto__` key would set the prototype. */
function keyOf(name: string): string {
  return name === '__proto__' ? '["__proto__"]' : JSON.stringify(name);
}

function inField<T>(field: Field, compile: () => T): T {
  try {
    return compile();
  } catch (error) {
    throw within(error, field.name);
  }
}

function mismatch(writer: Shape, reader: Shape): SchemaMismatch {
  const nameOf = (shape: Shape): string =>
    shape.kind === 'union' ? shape.branches.map(nameOf).join(' or ') : (shape.logical?.name ?? shape.name);
  return new SchemaMismatch(`was written as ${nameOf(writer)}, but your schema has ${nameOf(reader)}`);
}

/** Puts a mismatch off until a record meets it. */
function failing(error: unknown): Read {
  if (!(error instanceof SchemaMismatch)) throw error;
  const path = [...error.path];
  return () => {
    const fresh = new SchemaMismatch(error.problem);
    fresh.path.push(...path);
    throw fresh;
  };
}

function readSafeLong(input: AvroInput): number {
  const value = input.long();
  if (typeof value === 'number') return value;
  throw new FieldFault("is past 2^53, where a number is not exact. Remove longs: 'number' to read it as a bigint");
}

function enumReader(writer: EnumShape, reader: EnumShape): Read {
  const known = new Set<string | undefined>(reader.symbols);
  const symbols = writer.symbols.map((symbol) => [symbol, reader.default].find((one) => known.has(one)));
  return (input) => {
    const symbol = symbols[input.choice(symbols.length)];
    if (symbol !== undefined) return symbol;
    const lacking = writer.symbols.filter((one) => !known.has(one)).join(', ');
    throw new SchemaMismatch(`has a symbol that your ${reader.name} lacks. Add ${lacking}, or give the enum a default`);
  };
}

function arrayReader(readItem: Read): Read {
  return (input) => {
    const items: unknown[] = [];
    for (let left = input.block(); left > 0; left = left - 1 || input.block()) items.push(readItem(input));
    return items;
  };
}

function mapReader(readItem: Read): Read {
  return (input) => {
    const map: Record<string, unknown> = {};
    for (let left = input.block(); left > 0; left = left - 1 || input.block()) {
      const key = input.string();
      const value = readItem(input);
      if (key !== '__proto__') map[key] = value;
      else Object.defineProperty(map, key, { value, enumerable: true, writable: true, configurable: true });
    }
    return map;
  };
}
