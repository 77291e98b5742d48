import type { StandardSchemaV1 } from '@standard-schema/spec';
import { CodecError, ConfigError } from '../errors';
import { fieldName, typeNameOf } from './error-wording';

const ISSUES_SHOWN = 5;

/** Gives a function that returns the schema's output, or throws a `CodecError` that names the failed fields. */
export function validatorOf<T>(schema: StandardSchemaV1<unknown, T>): (value: unknown) => T {
  const standard = schema?.['~standard'];
  if (typeof standard?.validate !== 'function') {
    throw new ConfigError(
      'json(schema) takes a Standard Schema, such as one from Zod 3.24 or later, Valibot or ArkType.',
    );
  }
  return (value) => {
    const result = standard.validate(value);
    if ('then' in result) {
      result.catch(() => {});
      // Zod also answers with a promise when a check throws.
      throw new CodecError('A check in the schema threw or is asynchronous. Move such checks into a step.');
    }
    if (!result.issues) return result.value;
    const shown = [...result.issues].slice(0, ISSUES_SHOWN).map((issue) => describe(issue, value));
    if (result.issues.length > ISSUES_SHOWN) shown.push(`and ${result.issues.length - ISSUES_SHOWN} more`);
    throw new CodecError(`The JSON does not match the schema: ${shown.join('; ')}.`);
  };
}

/** Leaves out the issue's own message, in which most libraries quote the value. */
function describe(issue: StandardSchemaV1.Issue, root: unknown): string {
  const path = Array.from(issue.path ?? [], (step) => (typeof step === 'object' ? step.key : step));
  const found = path.reduce((parent, key) => (parent as Record<PropertyKey, unknown> | null)?.[key], root);
  const { expected, code, type } = issue as { expected?: unknown; code?: unknown; type?: unknown };
  const rule = typeof expected === 'string' ? `expected ${expected}` : (code ?? type);
  const state = found === undefined ? 'missing' : typeNameOf(found);
  return `${fieldName(path)} is ${state}${typeof rule === 'string' ? ` (${rule})` : ''}`;
}
