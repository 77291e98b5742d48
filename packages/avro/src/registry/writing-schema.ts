import type { CodecUse } from '@rxactly/core/codecs/codec';
import { ConfigError } from '@rxactly/core/errors';
import type { FetchedSchema, Reference, RegistryClient, Submission } from './registry-client';
import type { SchemaFormat, SchemaSource } from './schema-format';

/** `'topic'` gives `orders-value`, `'record'` gives `shop.Order`, and `'topic-record'` gives `orders-shop.Order`. */
export type SubjectStrategy =
  'topic' | 'record' | 'topic-record' | ((use: CodecUse & { readonly recordName: string | undefined }) => string);

export interface WritingOptions {
  /** Default: `'topic'`. */
  readonly subject?: SubjectStrategy;
  /** Registers the schema at start-up if its subject lacks it. Default: false. */
  readonly register?: boolean;
  /** Writes with this schema id, and looks at no subject. */
  readonly id?: number;
}

export interface WritingSchema {
  readonly id: number;
  readonly schema: FetchedSchema;
}

/** Finds the id under which the user's schema is written. */
export class WritingSchemaFinder<T> {
  constructor(
    private readonly client: RegistryClient,
    private readonly format: SchemaFormat<T>,
    private readonly options: WritingOptions,
  ) {}

  async find(use: CodecUse | undefined): Promise<WritingSchema> {
    if (this.options.id !== undefined) return this.pinned(this.options.id);
    const subject = this.subjectFor(use);
    const mayRegister = this.options.register === true && use?.direction !== 'read';
    const found = await (use?.part === 'key' ? this.forKey(subject, mayRegister) : this.forValue(subject, mayRegister));
    if (found) return found;
    throw new ConfigError(
      `Subject "${subject}" in the Schema Registry at ${this.client.address} does not hold this schema. ` +
        'Register it there, or set register: true.',
    );
  }

  private async pinned(id: number): Promise<WritingSchema> {
    const schema = await this.client.schema(id);
    if (schema && this.fits(schema)) return { id, schema };
    const problem = schema ? 'differs from the one that the codec was given' : 'does not exist';
    throw new ConfigError(`Schema ${id} in the Schema Registry at ${this.client.address} ${problem}.`);
  }

  /** The id is part of a key's bytes, so the oldest that fits is used: editing a doc then moves no key. */
  private async forKey(subject: string, mayRegister: boolean): Promise<WritingSchema | undefined> {
    const versions = await this.client.versions(subject);
    const found = await this.firstThatFits(subject, versions);
    if (found || !mayRegister) return found;
    if (versions.length === 0) return this.forValue(subject, true);
    throw new ConfigError(
      `Subject "${subject}" holds another key schema. A new one would move keys to other partitions, away from ` +
        'their state and their older records. If that is meant, register it by hand.',
    );
  }

  private async forValue(subject: string, mayRegister: boolean): Promise<WritingSchema | undefined> {
    const submission = await this.submissionOf(this.format.source, mayRegister);
    let found = submission && (await this.ifItFits((await this.client.lookUp(subject, submission))?.id));
    if (submission && mayRegister) found ??= await this.ifItFits(await this.client.register(subject, submission));
    return found ?? this.firstThatFits(subject, (await this.client.versions(subject)).reverse());
  }

  /** The registry's own copy counts: it may have normalised the schema, or match too loosely. */
  private async ifItFits(id: number | undefined): Promise<WritingSchema | undefined> {
    if (id === undefined) return undefined;
    const schema = await this.client.schema(id);
    return schema && this.fits(schema) ? { id, schema } : undefined;
  }

  private async firstThatFits(subject: string, versions: readonly number[]): Promise<WritingSchema | undefined> {
    for (const version of versions) {
      const schema = await this.client.version(subject, version);
      if (schema && this.fits(schema)) return { id: schema.id, schema };
    }
    return undefined;
  }

  /** Undefined if a reference is not registered under its name. */
  private async submissionOf(source: SchemaSource, mayRegister: boolean): Promise<Submission | undefined> {
    const references: Reference[] = [];
    for (const reference of source.references) {
      const { name } = reference;
      const submission = await this.submissionOf(reference, mayRegister);
      if (!submission) return undefined;
      let found = await this.client.lookUp(name, submission);
      if (!found && mayRegister) {
        await this.client.register(name, submission);
        found = await this.client.lookUp(name, submission);
      }
      if (!found) return undefined;
      references.push({ name, subject: name, version: found.version });
    }
    return { schema: source.text, schemaType: this.format.type, references };
  }

  private fits(schema: FetchedSchema): boolean {
    try {
      return schema.type === this.format.type && this.format.layoutOf(schema) === this.format.layout;
    } catch (error) {
      if (error instanceof ConfigError) return false;
      throw error;
    }
  }

  private subjectFor(use: CodecUse | undefined): string {
    const { subject = 'topic' } = this.options;
    const { recordName } = this.format;
    if ((subject === 'record' || subject === 'topic-record') && !recordName) {
      throw new ConfigError(`The subject strategy '${subject}' needs a schema with a name (in JSON Schema, a title).`);
    }
    if (subject === 'record') return recordName!;
    if (!use) {
      throw new ConfigError("Away from a topic, a registry codec needs subject: 'record' or an id in order to write.");
    }
    if (typeof subject === 'function') return subject({ ...use, recordName });
    if (subject === 'topic') return `${use.topic}-${use.part}`;
    if (subject === 'topic-record') return `${use.topic}-${recordName}`;
    throw new ConfigError("The option subject must be 'topic', 'record', 'topic-record' or a function.");
  }
}
