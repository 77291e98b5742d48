import { createHash } from 'node:crypto';
import type { Codec } from '@rxactly/core/codecs/codec';
import { FieldFault, fieldName } from '@rxactly/core/codecs/error-wording';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import type { AvroValue } from './avro-value';
import { AvroInput } from './input';
import { ReaderCompiler, SchemaMismatch } from './reader';
import { type AvroSchema, layoutOf, parseSchema, type Shape } from './schema';
import { WriterCompiler } from './writer';

export interface AvroOptions {
  /** The schemas of named types that this one uses, each after those that it uses itself. */
  readonly references?: readonly AvroSchema[];
  /** With `'number'`, a long past 2^53 is an error. Default: `'bigint'`. */
  readonly longs?: 'bigint' | 'number';
  /** What writing does with a property that the schema lacks. Default: `'refuse'`. */
  readonly unknownFields?: 'refuse' | 'ignore';
}

/**
 * Plain Avro, with no schema id: both sides must use the same schema. For one that evolves, see `schemaRegistry`.
 *
 * @example
 * const Order = { type: 'record', name: 'Order', fields: [{ name: 'id', type: 'long' }] } as const;
 * topic('orders', { key: text(), value: avro(Order) }); // values are { id: bigint }
 */
export function avro<const S extends AvroSchema, const O extends AvroOptions = object>(
  schema: S,
  options?: O,
): Codec<AvroValue<S, O>>;
/** For a schema that TypeScript cannot see, such as one read from a file. */
export function avro<T>(schema: AvroSchema, options?: AvroOptions): Codec<T>;
export function avro(schema: AvroSchema, options: AvroOptions = {}): Codec<unknown> {
  const shape = parseSchema(schema, options.references);
  const encode = encoderOf(shape, options);
  const decode = decoderOf(shape, shape, options);
  return {
    format: `avro ${digestOf(layoutOf(shape))}`,
    encode,
    decode(bytes, start, end) {
      try {
        return decode(bytes, start, end);
      } catch (cause) {
        if (!(cause instanceof CodecError) || end - start < 5 || bytes.readUInt16BE(start) !== 0) throw cause;
        const hint = "They start like the Schema Registry's framing, which schemaRegistry(...).avro() reads.";
        throw new CodecError(`${cause.message} ${hint}`, { cause });
      }
    },
  };
}

export function digestOf(text: string): string {
  return createHash('sha256').update(text).digest('base64url').slice(0, 22);
}

export function encoderOf(shape: Shape, { unknownFields }: AvroOptions): Codec<unknown>['encode'] {
  const write = new WriterCompiler(unknownFields === 'ignore').compile(shape);
  return (value, out) => {
    try {
      write(value, out);
    } catch (error) {
      throw explained(error, `The value does not fit the Avro schema ${shape.name}`);
    }
  };
}

/** Throws a `ConfigError`, now or for a record, where the reader's schema has no place for what was written. */
export function decoderOf(writer: Shape, reader: Shape, { longs = 'bigint' }: AvroOptions): Codec<unknown>['decode'] {
  if (longs !== 'bigint' && longs !== 'number') throw new ConfigError("The option longs must be 'bigint' or 'number'.");
  const failure = `The bytes cannot be read as the Avro schema ${reader.name}`;
  try {
    const read = new ReaderCompiler(longs).compile(writer, reader);
    return (bytes, start, end) => {
      try {
        const input = new AvroInput(bytes, start, end);
        const value = read(input);
        if (input.position < end) throw new FieldFault(`is followed by ${end - input.position} more bytes`);
        return value;
      } catch (error) {
        throw explained(error, failure);
      }
    };
  } catch (error) {
    throw explained(error, failure);
  }
}

export function explained(error: unknown, failure: string): unknown {
  if (error instanceof RangeError) return new CodecError(`${failure}: it is nested too deeply.`, { cause: error });
  if (!(error instanceof FieldFault)) return error;
  const message = `${failure}: ${fieldName(error.path)} ${error.problem}.`;
  return error instanceof SchemaMismatch ? new ConfigError(message) : new CodecError(message);
}
