import { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import { FieldFault } from '@rxactly/core/codecs/error-wording';
import { ConfigError } from '@rxactly/core/errors';
import { fixedWriter, PRIMITIVE_WRITERS } from './primitive-writers';
import type { Field, Shape } from './schema';

/** A field's default as Avro bytes, which a writer copies and a reader decodes afresh for each record. */
export function defaultBytesOf(field: Field): Buffer | undefined {
  if (field.default === undefined) return undefined;
  const out = new ByteWriter(16);
  if (tryWrite(field.type, field.default, out)) return out.toBuffer();
  throw new ConfigError(`The Avro schema is invalid: the default of field "${field.name}" does not fit its type.`);
}

function tryWrite(shape: Shape, json: unknown, out: ByteWriter): boolean {
  try {
    write(shape, json, out);
    return true;
  } catch (error) {
    if (error instanceof FieldFault) return false;
    throw error;
  }
}

function write(shape: Shape, json: unknown, out: ByteWriter): void {
  const isObject = typeof json === 'object' && json !== null && !Array.isArray(json);
  const start = out.length;
  switch (shape.kind) {
    case 'union':
      return insist(
        shape.branches.some((branch, index) => {
          out.length = start;
          out.varint(index);
          return tryWrite(branch, json, out);
        }),
      );
    case 'record':
      insist(isObject);
      for (const { name, type, default: fallback } of shape.fields) {
        write(type, Object.hasOwn(json as object, name) ? (json as Record<string, unknown>)[name] : fallback, out);
      }
      return;
    case 'array':
    case 'map': {
      insist(shape.kind === 'map' ? isObject : Array.isArray(json));
      const entries = Object.entries(json as object);
      if (entries.length > 0) out.varint(entries.length);
      for (const [key, item] of entries) {
        if (shape.kind === 'map') PRIMITIVE_WRITERS.string(key, out);
        write(shape.items, item, out);
      }
      return out.byte(0);
    }
    case 'enum':
      insist(shape.symbols.includes(json as string));
      return out.varint(shape.symbols.indexOf(json as string));
    case 'bytes':
    case 'fixed': {
      insist(typeof json === 'string');
      const writeBytes = shape.kind === 'fixed' ? fixedWriter(shape.size) : PRIMITIVE_WRITERS.bytes;
      return writeBytes(Buffer.from(json as string, 'latin1'), out);
    }
    case 'float':
    case 'double': {
      // JSON has no NaN or Infinity, so Java writes them in quotes.
      const isNumber = typeof json === 'bigint' || json === 'NaN' || json === 'Infinity' || json === '-Infinity';
      return PRIMITIVE_WRITERS[shape.kind](isNumber ? Number(json) : json, out);
    }
    default:
      return PRIMITIVE_WRITERS[shape.kind](json, out);
  }
}

function insist(fits: boolean): void {
  if (!fits) throw new FieldFault('does not fit');
}
