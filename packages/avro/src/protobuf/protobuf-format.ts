import { readUtf8 } from '@rxactly/core/codecs/utf8';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import protobuf from 'protobufjs';
import { explained } from '../avro/avro';
import { AvroInput } from '../avro/input';
import type { FetchedSchema } from '../registry/registry-client';
import { type SchemaFormat, sourceOf } from '../registry/schema-format';
import { fullNameOf, layoutOf, messagesOf, resolvedMessage } from './proto-file';
import { messageOf, plainOf } from './protobuf-values';

export interface ProtobufOptions {
  /** Which of the file's messages, by its full name. Default: the first. */
  readonly message?: string;
  /** The texts of the files that it imports, by the name that it uses. Google's well-known types are built in. */
  readonly references?: Readonly<Record<string, string>>;
  /** What writing does with a property that the message lacks. Default: `'refuse'`. */
  readonly unknownFields?: 'refuse' | 'ignore';
}

export function protobufFormat(text: string, options: ProtobufOptions): SchemaFormat<unknown> {
  const own: FetchedSchema = { type: 'PROTOBUF', text, references: new Map(Object.entries(options.references ?? {})) };
  const names = [...messagesOf(text).values()].map(fullNameOf);
  const name = options.message ?? names[0];
  if (!names.includes(name)) {
    throw new ConfigError(`The Protobuf schema has no message ${name ?? 'at all'}. It has: ${names.join(', ')}.`);
  }
  const type = resolvedMessage(own, name);

  return {
    type: 'PROTOBUF',
    recordName: name,
    layout: layoutOf(type),
    source: sourceOf(text, own.references, (user, file) => user.includes(`"${file}"`) || user.includes(`'${file}'`)),
    own,
    layoutOf: (schema) => layoutOf(resolvedMessage(schema, name)),
    decoderFor(writer) {
      const messages = messagesOf(writer.text);
      return (bytes, start, end) => {
        const input = new AvroInput(bytes, start, end);
        const written = messages.get(readIndexes(input));
        if (!written) throw new CodecError('The message indexes name no message of the Protobuf schema.');
        // Protobuf would read any message as any other, and give nonsense.
        if (written.name !== type.name) {
          throw new ConfigError(`It is a ${fullNameOf(written)}, but the codec reads ${name}.`);
        }
        try {
          const message = type.decode(new StrictReader(bytes.subarray(input.position, end)));
          return plainOf(type, message as unknown as Record<string, unknown>);
        } catch (error) {
          // protobufjs's errors can hold the decoded fields, so none is kept as the cause.
          throw new CodecError(`The bytes cannot be read as ${name}: ${(error as Error).message}`);
        }
      };
    },
    encoderFor(registered) {
      const [path] = [...messagesOf(registered.text)].find(([, message]) => fullNameOf(message) === name)!;
      const indexes = path === '0' ? [] : path.split(',').map(Number);
      return (value, out) => {
        out.varint(indexes.length);
        for (const index of indexes) out.varint(index);
        try {
          out.copy(type.encode(messageOf(type, value, options.unknownFields === 'ignore'), new KeyWriter()).finish());
        } catch (error) {
          throw explained(error, `The value does not fit the Protobuf message ${name}`);
        }
      };
    },
  };
}

/** A count and that many indexes, in the zigzag form that Avro also uses. A count of 0 stands for the first message. */
function readIndexes(input: AvroInput): string {
  try {
    const indexes: number[] = [];
    for (let left = input.choice(100); left > 0; left--) indexes.push(input.int());
    return indexes.join() || '0';
  } catch {
    throw new CodecError("The bytes lack Protobuf's message indexes, which follow the schema id.");
  }
}

/** The stock reader shortens a string that was cut off, and replaces invalid UTF-8. */
class StrictReader extends protobuf.BufferReader {
  override string(): string {
    const bytes = this.bytes() as Buffer;
    return readUtf8(bytes, 0, bytes.length);
  }
}

/** The stock writer takes the map key `'false'` for true. */
class KeyWriter extends protobuf.BufferWriter {
  override bool(value: boolean | string): protobuf.Writer {
    return super.bool(value === true || value === 'true');
  }
}
