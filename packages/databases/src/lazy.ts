/** A client, or a function that gives it, so that it may come from `deps`. */
export type Lazy<T> = T | (() => T);

/** Checks a client that is given at once, and one from a function on first use. */
export function resolverOf<T extends object, R>(lazy: Lazy<T>, adopt: (client: T) => R): () => R {
  let adopted = typeof lazy === 'function' ? undefined : adopt(lazy);
  return () => (adopted ??= adopt((lazy as () => T)()));
}
