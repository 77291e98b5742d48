import { CodecError } from '../errors';

/** Names a value's type for an error message, and shows nothing of its contents. */
export function typeNameOf(value: unknown): string {
  if (value === null || value === undefined) return String(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (value instanceof Date && Number.isNaN(value.getTime())) return 'an invalid Date';
  const tag = typeof value === 'object' ? Object.prototype.toString.call(value).slice(8, -1) : typeof value;
  const name = tag === 'Object' || tag === 'Array' ? tag.toLowerCase() : tag;
  return `${/^[aeio]/i.test(name) ? 'an' : 'a'} ${name}`;
}

export function wrongTypeError(codec: string, wanted: string, value: unknown): CodecError {
  return new CodecError(`${codec} writes ${wanted}, but was given ${typeNameOf(value)}.`);
}

/** Such as `field "lines[2].price"`, or `the value` for an empty path. */
export function fieldName(path: readonly PropertyKey[]): string {
  if (path.length === 0) return 'the value';
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${String(step)}`));
  return `field ${JSON.stringify(steps.join('').replace(/^\./, '').slice(0, 200))}`;
}

/** Thrown deep inside a value. It gathers its path on the way up, so that the way down need not track one. */
export class FieldFault {
  readonly path: PropertyKey[] = [];
  constructor(readonly problem: string) {}
}

/** Gives the error back, to be thrown again. */
export function within(error: unknown, step: PropertyKey): unknown {
  if (error instanceof FieldFault) error.path.unshift(step);
  return error;
}
