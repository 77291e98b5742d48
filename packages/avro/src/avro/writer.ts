import { generate } from '@rxactly/core/codecs/generate';
import { FieldFault, within } from '@rxactly/core/codecs/error-wording';
import { defaultBytesOf } from './defaults';
import { wrongValue } from './logical-types';
import { fixedWriter, PRIMITIVE_WRITERS, type Write } from './primitive-writers';
import { type EnumShape, isWrapped, type RecordShape, type Shape, type UnionShape } from './schema';

/** Compiles a schema into a function that checks a value as it writes it. */
export class WriterCompiler {
  private readonly records = new Map<Shape, Write>();

  constructor(private readonly ignoresUnknownFields: boolean) {}

  compile(shape: Shape): Write {
    const write = this.base(shape);
    const toBase = shape.logical?.toBase;
    return toBase ? (value, out) => write(toBase(value), out) : write;
  }

  private base(shape: Shape): Write {
    switch (shape.kind) {
      case 'record':
        return this.records.get(shape) ?? this.record(shape);
      case 'union':
        return this.union(shape);
      case 'array':
        return arrayWriter(this.compile(shape.items));
      case 'map':
        return mapWriter(this.compile(shape.items));
      case 'enum':
        return enumWriter(shape);
      case 'fixed':
        return fixedWriter(shape.size);
      default:
        return PRIMITIVE_WRITERS[shape.kind];
    }
  }

  private record(shape: RecordShape): Write {
    this.records.set(shape, (value, out) => write(value, out));
    const names = shape.fields.map((field) => field.name);
    const scope: Record<string, unknown> = { names, within, checkObject, refuseUnknownFields };
    const steps = shape.fields.map((field, index) => {
      const key = JSON.stringify(field.name);
      const value =
        field.name in Object.prototype
          ? `Object.hasOwn(record, ${key}) ? record[${key}] : undefined`
          : `record[${key}]`;
      const fallback = (scope[`default${index}`] = defaultBytesOf(field));
      scope[`write${index}`] = this.compile(field.type);
      const step = `{ given++; write${index}(value, out); }`;
      return `at = ${index}; value = ${value}; ${fallback ? `if (value === undefined) out.copy(default${index}); else` : ''} ${step}`;
    });
    const check = 'for (const key in record) given--; if (given < 0) refuseUnknownFields(record, names);';
    const write: Write = generate(
      scope,
      `(record, out) => {
        checkObject(record);
        let at = 0, given = 0, value;
        try { ${steps.join('\n')} } catch (error) { throw within(error, names[at]); }
        ${this.ignoresUnknownFields ? '' : check}
      }`,
    );
    this.records.set(shape, write);
    return write;
  }

  private union(shape: UnionShape): Write {
    const names = shape.branches.map((branch) => branch.name);
    const writers = shape.branches.map((branch) => this.compile(branch));
    const nullIndex = names.indexOf('null');
    if (!isWrapped(shape)) {
      const otherIndex = nullIndex === 0 ? names.length - 1 : 0;
      return (value, out) => {
        const index = value === null && nullIndex >= 0 ? nullIndex : otherIndex;
        out.varint(index);
        writers[index](value, out);
      };
    }
    const wanted = names.map((name) => (name === 'null' ? name : `{ "${name}": ... }`)).join(' or ');
    return (value, out) => {
      if (value === null && nullIndex >= 0) return out.varint(nullIndex);
      const keys = typeof value === 'object' && value !== null ? Object.keys(value) : [];
      const index = keys.length === 1 ? names.indexOf(keys[0]) : -1;
      if (index < 0) throw wrongValue(value, wanted);
      out.varint(index);
      writers[index]((value as Record<string, unknown>)[keys[0]], out);
    };
  }
}

export function checkObject(value: unknown): asserts value is Record<string, unknown> {
  if (value?.constructor === Object || Object.prototype.toString.call(value) === '[object Object]') return;
  throw wrongValue(value, 'an object');
}

/** A misspelt optional field would otherwise be dropped, and its default written. */
export function refuseUnknownFields(record: Record<string, unknown>, names: readonly string[]): void {
  const unknown = Object.keys(record).find((key) => record[key] !== undefined && !names.includes(key));
  if (unknown === undefined) return;
  throw within(new FieldFault("is not in the schema. Remove it, or set unknownFields: 'ignore'"), unknown);
}

function enumWriter({ name, symbols }: EnumShape): Write {
  const indexes = new Map<unknown, number>(symbols.map((symbol, index) => [symbol, index]));
  return (value, out) => {
    const index = indexes.get(value);
    if (index === undefined) throw wrongValue(value, `a symbol of ${name}`);
    out.varint(index);
  };
}

function arrayWriter(writeItem: Write): Write {
  return (items, out) => {
    if (!Array.isArray(items)) throw wrongValue(items, 'an array');
    if (items.length > 0) out.varint(items.length);
    let index = 0;
    try {
      for (; index < items.length; index++) writeItem(items[index], out);
    } catch (error) {
      throw within(error, index);
    }
    out.byte(0);
  };
}

function mapWriter(writeItem: Write): Write {
  return (map, out) => {
    checkObject(map);
    const keys = Object.keys(map);
    if (keys.length > 0) out.varint(keys.length);
    try {
      for (const key of keys) {
        PRIMITIVE_WRITERS.string(key, out);
        writeItem(map[key], out);
      }
    } catch (error) {
      throw within(error, '*'); // A map's keys are record contents.
    }
    out.byte(0);
  };
}
