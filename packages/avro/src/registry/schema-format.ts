import type { Codec } from '@rxactly/core/codecs/codec';
import type { FetchedSchema, SchemaType } from './registry-client';

export type Decode<T> = Codec<T>['decode'];
export type Encode<T> = Codec<T>['encode'];

/** A schema as it would be registered. A reference's name is also its subject. */
export interface SchemaSource {
  readonly text: string;
  readonly references: readonly (SchemaSource & { readonly name: string })[];
}

/** The user's schema, in one of the registry's languages. Its functions see the bytes after the schema id. */
export interface SchemaFormat<T> {
  readonly type: SchemaType;
  /** For the subject strategies that use it. */
  readonly recordName: string | undefined;
  /** Equal for two schemas that give the same bytes the same meaning. */
  readonly layout: string;
  readonly source: SchemaSource;
  /** The user's schema, as if it had been fetched. */
  readonly own: FetchedSchema;
  layoutOf(schema: FetchedSchema): string;
  /** It, or the function that it gives, throws a `ConfigError` if the user's schema cannot take what was written. */
  decoderFor(writer: FetchedSchema): Decode<T>;
  /** Only for a schema of the same layout. */
  encoderFor(registered: FetchedSchema): Encode<T>;
}

/** Links each text to those among the references that it names. */
export function sourceOf(
  text: string,
  references: ReadonlyMap<string, string>,
  names: (text: string, name: string) => boolean,
): SchemaSource {
  const used = [...references].filter(([name]) => names(text, name));
  return {
    text,
    references: used.map(([name, inner]) => {
      const others = new Map([...references].filter(([other]) => other !== name));
      return { name, ...sourceOf(inner, others, names) };
    }),
  };
}
