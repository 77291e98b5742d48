import type { ByteWriter } from '@rxactly/core/bytes/byte-writer';
import type { Codec, CodecUse } from '@rxactly/core/codecs/codec';
import type { RecordHeaders } from '@rxactly/core/records/headers';
import { digestOf } from '../avro/avro';
import { Decoders, notReady, type ReadingOptions } from './decoders';
import { ID_HEADERS, PREFIX_BYTES, readIdHeader, readPrefix, writePrefix } from './framing';
import type { RegistryClient } from './registry-client';
import type { Encode, SchemaFormat } from './schema-format';
import { type WritingOptions, WritingSchemaFinder } from './writing-schema';

export type SubjectOptions = ReadingOptions & WritingOptions;

const OFFLINE_ID = 1;

/** What all uses of one codec share. */
interface Shared<T> {
  readonly name: string;
  readonly schema: SchemaFormat<T>;
  readonly decoders: Decoders<T>;
  readonly finder: WritingSchemaFinder<T>;
}

export function registryCodec<T>(client: RegistryClient, schema: SchemaFormat<T>, options: SubjectOptions): Codec<T> {
  return new RegistryCodec({
    // An id means the same throughout one registry, so keys keep their bytes from topic to topic.
    name: `registry ${digestOf([client.address, schema.type, schema.layout, options.id].join(' '))}`,
    schema,
    decoders: new Decoders(client, schema, options),
    finder: new WritingSchemaFinder(client, schema, options),
  });
}

/** Confluent's wire format around any of the registry's schema languages. */
class RegistryCodec<T> implements Codec<T> {
  readonly format: string;
  readonly framingBytes = PREFIX_BYTES;
  readonly staleHeaders: readonly [string];
  private writing: { readonly id: number; readonly encode: Encode<T> } | undefined = undefined;
  private finding: Promise<void> | undefined = undefined;

  constructor(
    private readonly shared: Shared<T>,
    private readonly use?: CodecUse,
  ) {
    this.format = shared.name;
    this.staleHeaders = [ID_HEADERS[use?.part ?? 'value']];
  }

  async prepare(use: CodecUse): Promise<Codec<T>> {
    const codec = new RegistryCodec(this.shared, use);
    if (use.direction === 'write') await codec.findId();
    return codec;
  }

  decode(bytes: Buffer, start: number, end: number): T {
    return this.shared.decoders.decode(readPrefix(bytes, start, end), bytes, start + PREFIX_BYTES, end);
  }

  decodeWithHeaders(bytes: Buffer, start: number, end: number, headers: RecordHeaders): T {
    const header = headers.bytes(this.staleHeaders[0]);
    if (!header) return this.decode(bytes, start, end);
    const { id, rest } = readIdHeader(header);
    if (rest.length === 0) return this.shared.decoders.decode(id, bytes, start, end);
    const whole = Buffer.concat([rest, bytes.subarray(start, end)]);
    return this.shared.decoders.decode(id, whole, 0, whole.length);
  }

  encode(value: T, out: ByteWriter): void {
    const { writing } = this;
    if (!writing) throw notReady(this.findId());
    writePrefix(writing.id, out);
    writing.encode(value, out);
  }

  offline(): Codec<T> {
    const { schema } = this.shared;
    const decode = schema.decoderFor(schema.own);
    const encode = schema.encoderFor(schema.own);
    return {
      format: this.format,
      framingBytes: PREFIX_BYTES,
      decode(bytes, start, end) {
        readPrefix(bytes, start, end);
        return decode(bytes, start + PREFIX_BYTES, end);
      },
      encode(value, out) {
        writePrefix(OFFLINE_ID, out);
        encode(value, out);
      },
    };
  }

  private findId(): Promise<void> {
    return (this.finding ??= this.shared.finder
      .find(this.use)
      .then(({ id, schema }) => {
        this.writing = { id, encode: this.shared.schema.encoderFor(schema) };
      })
      .finally(() => (this.finding = undefined)));
  }
}
