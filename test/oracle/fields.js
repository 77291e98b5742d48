export function need(condition, message) {
  if (!condition) throw new Error(message);
}

export function millis(owner, field, otherwise) {
  const value = owner[field] === undefined ? otherwise : owner[field];
  need(Number.isSafeInteger(value), `${field} must be an integer`);
  return value;
}

export function textOrNull(owner, field) {
  need(typeof owner[field] === 'string' || owner[field] === null, `${field} must be a string or null`);
  return owner[field];
}

/** The first is the default. */
export function choice(owner, field, allowed) {
  const value = owner[field] === undefined ? allowed[0] : owner[field];
  need(allowed.includes(value), `${field} must be one of [${allowed.join(', ')}]`);
  return value;
}

export const show = (value) => value ?? '-';
