import { ConfigError, messageOf } from '@rxactly/core/errors';
import protobuf from 'protobufjs';
import type { FetchedSchema } from '../registry/registry-client';

/** A `.proto` file's own messages, by the indexes with which Confluent's framing names them, such as `'0,2'`. */
export type MessagesByIndexes = ReadonlyMap<string, protobuf.Type>;

export const fullNameOf = (type: protobuf.ReflectionObject): string => type.fullName.slice(1);

/** Parses the file alone: its fields' types stay unresolved. */
export function messagesOf(text: string): MessagesByIndexes {
  return guarded(() => {
    const { root, package: name } = parse(text, new protobuf.Root());
    const messages = new Map<string, protobuf.Type>();
    const visit = (parent: protobuf.NamespaceBase, path: readonly number[]): void => {
      for (const [index, type] of parent.nestedArray.filter((one) => one instanceof protobuf.Type).entries()) {
        messages.set([...path, index].join(), type);
        visit(type, [...path, index]);
      }
    };
    visit(name ? root.define(name) : root, []);
    return messages;
  });
}

/** The message of that name, with all that it imports. */
export function resolvedMessage({ text, references }: FetchedSchema, name: string): protobuf.Type {
  return guarded(() => {
    const root = new protobuf.Root();
    const seen = new Set<string>();
    const load = (source: string): void => {
      for (const file of parse(source, root).imports ?? []) {
        if (seen.has(file)) continue;
        seen.add(file);
        const given = references.get(file);
        const builtIn = protobuf.common.get(file)?.nested;
        // Any other import may serve only options. If a field needs it, resolving names the missing type.
        if (given !== undefined) load(given);
        else if (builtIn) root.addJSON(builtIn);
      }
    };
    load(text);
    root.resolveAll();
    return root.lookupType(`.${name}`);
  });
}

/** Equal for two messages that give the same bytes the same meaning. */
export function layoutOf(type: protobuf.Type | protobuf.Enum, seen = new Set<unknown>()): string {
  if (seen.has(type)) return type.fullName;
  seen.add(type);
  if (type instanceof protobuf.Enum) return `${type.fullName}(${Object.entries(type.values).sort().join()})`;
  const fields = type.fieldsArray
    .toSorted((a, b) => a.id - b.id)
    .map((field) => {
      const rule = field instanceof protobuf.MapField ? field.keyType : field.repeated;
      return [field.id, field.name, rule, field.resolvedType ? layoutOf(field.resolvedType, seen) : field.type].join(
        ' ',
      );
    });
  return `${type.fullName}{${fields.join()}}`;
}

function parse(text: string, root: protobuf.Root): protobuf.IParserResult {
  return protobuf.parse(text.trimStart(), root, { keepCase: true });
}

function guarded<T>(action: () => T): T {
  try {
    return action();
  } catch (cause) {
    throw new ConfigError(`The Protobuf schema is invalid: ${messageOf(cause)}.`, { cause });
  }
}
