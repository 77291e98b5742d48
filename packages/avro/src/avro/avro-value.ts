/**
 * The values of a schema that is written `as const`, given the codec's options.
 *
 * @example
 * type Order = AvroValue<typeof Order>;
 */
export type AvroValue<Schema, Options = object> = ValueOf<
  Schema,
  '',
  {
    named: NamedIn<Schema, ''> | (Options extends { references: infer List } ? NamedIn<List, ''> : never);
    long: Options extends { longs: 'number' } ? number : bigint;
  }
>;

interface Context {
  /** A union of `Named`. */
  named: unknown;
  long: unknown;
}

interface Named<Name, Schema, Space> {
  name: Name;
  schema: Schema;
  space: Space;
}

interface Primitives<C extends Context> {
  null: null;
  boolean: boolean;
  int: number;
  long: C['long'];
  float: number;
  double: number;
  bytes: Buffer;
  string: string;
}

type Qualified<Name extends string, Space extends string> = Name extends `${string}.${string}`
  ? Name
  : Space extends ''
    ? Name
    : `${Space}.${Name}`;

type FullName<S, Space extends string> = S extends { name: infer Name extends string }
  ? Qualified<Name, S extends { namespace: infer Own extends string } ? Own : Space>
  : never;

type SpaceOf<Name> = Name extends `${infer Head}.${infer Rest}`
  ? Rest extends `${string}.${string}`
    ? `${Head}.${SpaceOf<Rest>}`
    : Head
  : '';

type NamedIn<S, Space extends string> = 0 extends 1 & S
  ? never
  : S extends readonly (infer Item)[]
    ? NamedIn<Item, Space>
    : S extends { name: string }
      ? | Named<FullName<S, Space>, S, Space>
        | (S extends { fields: readonly { type: infer Type }[] } ? NamedIn<Type, SpaceOf<FullName<S, Space>>> : never)
      : S extends { items: infer Item } | { values: infer Item }
        ? NamedIn<Item, Space>
        : never;

type ValueOf<S, Space extends string, C extends Context> = 0 extends 1 & S
  ? unknown
  : S extends keyof Primitives<C>
    ? Primitives<C>[S]
    : S extends string
      ? Referred<Extract<C['named'], { name: Qualified<S, Space> }>, C>
      : S extends readonly unknown[]
        ? UnionOf<S, Space, C>
        : DefinedBy<S, Space, C>;

type Referred<Found, C extends Context> = [Found] extends [never]
  ? unknown
  : Found extends Named<unknown, infer S, infer Space extends string>
    ? DefinedBy<S, Space, C>
    : never;

type DefinedBy<S, Space extends string, C extends Context> = S extends
  | { type: 'bytes' | 'fixed'; logicalType: 'decimal'; precision: number }
  | { type: 'fixed'; logicalType: 'uuid'; size: 16 }
  | { type: 'int'; logicalType: 'date' }
  ? string
  : S extends { type: 'long'; logicalType: 'timestamp-millis' }
    ? Date
    : S extends { type: 'record' | 'error'; fields: readonly (infer Field extends { name: string; type: unknown })[] }
      ? { [F in Field as F['name']]: ValueOf<F['type'], SpaceOf<FullName<S, Space>>, C> }
      : S extends { type: 'enum'; symbols: readonly (infer Symbol)[] }
        ? Symbol
        : S extends { type: 'array'; items: infer Item }
          ? ValueOf<Item, Space, C>[]
          : S extends { type: 'map'; values: infer Item }
            ? { [key: string]: ValueOf<Item, Space, C> }
            : S extends { type: 'fixed' }
              ? Buffer
              : S extends { type: infer Type extends keyof Primitives<C> }
                ? Primitives<C>[Type]
                : unknown;

type Null = 'null' | { type: 'null' };

type UnionOf<S extends readonly unknown[], Space extends string, C extends Context> = S extends
  readonly [unknown] | readonly [Null, unknown] | readonly [unknown, Null]
  ? ValueOf<S[number], Space, C>
  : Wrapped<S[number], Space, C>;

type Wrapped<Branch, Space extends string, C extends Context> = Branch extends Null
  ? null
  : { [Name in BranchName<Branch, Space>]: ValueOf<Branch, Space, C> };

type BranchName<S, Space extends string> = S extends keyof Primitives<Context>
  ? S
  : S extends string
    ? Qualified<S, Space>
    : S extends { name: string }
      ? FullName<S, Space>
      : S extends { type: infer Type extends string }
        ? Type
        : never;
