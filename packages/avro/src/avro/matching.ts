import type { Field, RecordShape, Shape, UnionShape } from './schema';

/** What each type may be read as, by Avro's specification. */
const PROMOTIONS: Partial<Record<Shape['kind'], readonly Shape['kind'][]>> = {
  int: ['long', 'float', 'double'],
  long: ['float', 'double'],
  float: ['double'],
  string: ['bytes'],
  bytes: ['string'],
};

const shortName = (name: string): string => name.slice(name.lastIndexOf('.') + 1);

/** Looks no deeper than the two types themselves. Neither is a union. */
export function canRead(writer: Shape, reader: Shape): boolean {
  // Avro itself would read microseconds as milliseconds.
  if (writer.logical && reader.logical && writer.logical.name !== reader.logical.name) return false;
  if (writer.kind !== reader.kind) return PROMOTIONS[writer.kind]?.includes(reader.kind) ?? false;
  if (writer.kind === 'fixed' && reader.kind === 'fixed' && writer.size !== reader.size) return false;
  return shortName(writer.name) === shortName(reader.name) || reader.aliases.includes(writer.name);
}

/** The same type wins over an earlier one that it could be promoted to, or a long would be rounded to a double. */
export function branchFor(writer: Shape, reader: UnionShape): Shape | undefined {
  const fitting = reader.branches.filter((branch) => canRead(writer, branch));
  return (
    fitting.find((branch) => branch.name === writer.name) ??
    fitting.find((branch) => branch.aliases.includes(writer.name)) ??
    fitting[0]
  );
}

/** The reader's field that takes this field of the writer's. A name wins over an alias. */
export function fieldFor(written: Field, writer: RecordShape, reader: RecordShape): Field | undefined {
  const isWritten = (name: string): boolean => writer.fields.some((field) => field.name === name);
  return (
    reader.fields.find((field) => field.name === written.name) ??
    reader.fields.find((field) => !isWritten(field.name) && field.aliases.find(isWritten) === written.name)
  );
}
