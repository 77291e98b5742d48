import { ConfigError } from '@rxactly/core/errors';
import type { RegistryHttp } from './registry-http';

export type SchemaType = 'AVRO' | 'JSON' | 'PROTOBUF';

/** A number from a payload's prefix, or a GUID from a header. */
export type SchemaId = number | string;

export interface Reference {
  readonly name: string;
  readonly subject: string;
  readonly version: number;
}

export interface FetchedSchema {
  readonly type: SchemaType;
  readonly text: string;
  /** The texts of all that it refers to, by name, each after those that it refers to itself. */
  readonly references: ReadonlyMap<string, string>;
}

export interface Version {
  readonly id: number;
  readonly version: number;
}

export interface Submission {
  readonly schema: string;
  readonly schemaType: SchemaType;
  readonly references: readonly Reference[];
}

interface Stored {
  readonly schema: string;
  readonly schemaType?: SchemaType;
  readonly references?: readonly Reference[] | null;
}

const MISS_MEMORY = 5_000;

const hasSchema = (answer: Stored): boolean => typeof answer.schema === 'string';
const hasId = (answer: { id: number }): boolean => Number.isInteger(answer.id);
const subjectPath = (subject: string): string => `/subjects/${encodeURIComponent(subject)}`;

/** The registry's API. What cannot change is fetched once, however many callers ask at a time. */
export class RegistryClient {
  private readonly stored = new Map<string, Promise<Stored | undefined>>();

  constructor(private readonly http: RegistryHttp) {}

  get address(): string {
    return this.http.address;
  }

  async schema(id: SchemaId): Promise<FetchedSchema | undefined> {
    const stored = await this.fetchOnce(typeof id === 'number' ? `/schemas/ids/${id}` : `/schemas/guids/${id}`);
    return stored && this.withReferences(stored);
  }

  /** Oldest first. */
  async versions(subject: string): Promise<number[]> {
    const versions = await this.http.request<number[]>(`${subjectPath(subject)}/versions`, Array.isArray);
    return (versions ?? []).sort((a, b) => a - b);
  }

  async version(subject: string, version: number): Promise<(Version & FetchedSchema) | undefined> {
    const stored = (await this.fetchOnce(`${subjectPath(subject)}/versions/${version}`)) as Stored & Version;
    return stored && { id: stored.id, version, ...(await this.withReferences(stored)) };
  }

  lookUp(subject: string, submission: Submission): Promise<Version | undefined> {
    return this.http.request<Version>(subjectPath(subject), hasId, bodyOf(submission));
  }

  /** Leaves the subject's compatibility setting alone. */
  async register(subject: string, submission: Submission): Promise<number> {
    const answer = await this.http.request<Version>(`${subjectPath(subject)}/versions`, hasId, bodyOf(submission));
    if (!answer) throw new ConfigError(`The Schema Registry at ${this.address} could not register "${subject}".`);
    return answer.id;
  }

  private async withReferences(stored: Stored): Promise<FetchedSchema> {
    const references = new Map<string, string>();
    const seen = new Set<string>();
    const follow = async (from: Stored): Promise<void> => {
      for (const { name, subject, version } of from.references ?? []) {
        if (seen.has(name)) continue;
        seen.add(name);
        // A schema stays readable after one that it refers to is soft-deleted.
        const target = await this.fetchOnce(`${subjectPath(subject)}/versions/${version}?deleted=true`);
        if (!target) throw new ConfigError(`A schema refers to version ${version} of "${subject}", which is gone.`);
        await follow(target);
        references.set(name, target.schema);
      }
    };
    await follow(stored);
    return { type: stored.schemaType ?? 'AVRO', text: stored.schema, references };
  }

  private fetchOnce(path: string): Promise<Stored | undefined> {
    let answer = this.stored.get(path);
    if (!answer) {
      this.stored.set(path, (answer = this.http.request(path, hasSchema)));
      const forget = (): boolean => this.stored.delete(path);
      answer.then((found) => found ?? setTimeout(forget, MISS_MEMORY).unref(), forget);
    }
    return answer;
  }
}

/** Registries from before JSON Schema and Protobuf refuse the fields that came with them. */
function bodyOf({ schema, schemaType, references }: Submission): object {
  return { schema, ...(schemaType !== 'AVRO' && { schemaType }), ...(references.length > 0 && { references }) };
}
