import { NotReady } from '@rxactly/core/codecs/codec';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import type { RegistryClient, SchemaId } from './registry-client';
import type { Decode, SchemaFormat } from './schema-format';

export interface ReadingOptions {
  /** What a schema id that the registry lacks means. It may be the wrong registry, so the default is `'stop'`. */
  readonly unknownId?: 'stop' | 'bad-record';
}

/** How long an id counts as unknown. It must outlast a task's pause, or the record would never get its verdict. */
const UNKNOWN_FOR = 60_000;

/** A `NotReady` that is safe to drop unheard. */
export function notReady(ready: Promise<unknown>): NotReady {
  ready.catch(() => {});
  return new NotReady(ready);
}

/** One decoder for each schema that records were written with, fetched and compiled once. */
export class Decoders<T> {
  private readonly ready = new Map<SchemaId, Decode<T>>();
  private readonly loading = new Map<SchemaId, Promise<void>>();

  constructor(
    private readonly client: RegistryClient,
    private readonly format: SchemaFormat<T>,
    private readonly options: ReadingOptions,
  ) {}

  decode(id: SchemaId, bytes: Buffer, start: number, end: number): T {
    const decode = this.ready.get(id);
    if (!decode) throw notReady(this.loading.get(id) ?? this.startLoading(id));
    try {
      return decode(bytes, start, end);
    } catch (error) {
      // A schema that needs changing stops the app, whatever its policy for bad records.
      throw error instanceof ConfigError ? notReady(Promise.reject(naming(id, error))) : error;
    }
  }

  private startLoading(id: SchemaId): Promise<void> {
    const loading = this.load(id).finally(() => this.loading.delete(id));
    this.loading.set(id, loading);
    return loading;
  }

  private async load(id: SchemaId): Promise<void> {
    const writer = await this.client.schema(id);
    if (!writer) return this.markUnknown(id);
    try {
      if (writer.type !== this.format.type) {
        throw new ConfigError(`Its type is ${writer.type}, but the codec reads ${this.format.type}.`);
      }
      this.ready.set(id, this.format.decoderFor(writer));
    } catch (error) {
      throw naming(id, error);
    }
  }

  private markUnknown(id: SchemaId): void {
    const message = `The Schema Registry at ${this.client.address} has no schema ${id}.`;
    if (this.options.unknownId !== 'bad-record') {
      throw new ConfigError(`${message} Is it the writer's registry? If so, set unknownId: 'bad-record'.`);
    }
    this.ready.set(id, () => {
      throw new CodecError(message);
    });
    setTimeout(() => this.ready.delete(id), UNKNOWN_FOR).unref();
  }
}

function naming(id: SchemaId, cause: unknown): ConfigError {
  return new ConfigError(`A record was written with schema ${id}. ${(cause as Error).message}`, { cause });
}
