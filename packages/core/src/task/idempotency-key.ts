import { hash } from 'node:crypto';

/**
 * A version 8 UUID from the parts, since many services accept nothing else as a key. Services remember these keys
 * across our upgrades, so the recipe must never change.
 */
export function idempotencyKeyOf(parts: readonly (string | number)[]): string {
  const hex = hash('sha256', JSON.stringify(parts));
  return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-8${hex.slice(12, 15)}-a${hex.slice(15, 18)}-${hex.slice(18, 30)}`;
}
