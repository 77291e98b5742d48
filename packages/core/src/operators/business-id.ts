import { CodecError } from '../errors';

export type BusinessId = string | number | bigint | Uint8Array;

/** Gives equal ids one form, and refuses those that could match a different one. */
export function exactId(id: BusinessId): BusinessId {
  if (typeof id === 'number') return exactNumber(id, 'id');
  if (typeof id === 'bigint') return Number.isSafeInteger(Number(id)) ? Number(id) : id;
  if (typeof id === 'string' || id instanceof Uint8Array) {
    if (id.length > 0) return id;
    throw new CodecError('The id is empty, so a repeat cannot be told from a new record.');
  }
  throw new CodecError(`The id must be text, a number, a BigInt or bytes, but is ${describe(id)}.`);
}

export function exactNumber(value: number, what: string): number {
  if (Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value + 0; // makes -0 into 0
  if (Number.isNaN(value)) throw new CodecError(`The ${what} is NaN.`);
  throw new CodecError(`The ${what} is a number too large to be exact. Read it as a BigInt.`);
}

export function describe(value: unknown): string {
  return value === undefined || value === null ? 'missing' : `of type ${typeof value}`;
}
