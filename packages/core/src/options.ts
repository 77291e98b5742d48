import { ConfigError } from './errors';

/** A misspelt option would otherwise be ignored in silence. */
export function checkOptionNames(owner: string, options: object, known: readonly string[]): void {
  if (typeof options !== 'object' || options === null) throw new ConfigError(`${owner} needs an object of options.`);
  const unknown = Object.keys(options).find((name) => !known.includes(name));
  if (unknown) throw new ConfigError(`${owner} has no option "${unknown}". Its options are ${known.join(', ')}.`);
}

export function checkCount(option: string, value: number, least = 1): number {
  if (Number.isSafeInteger(value) && value >= least) return value;
  throw new ConfigError(`${option} must be a whole number of at least ${least}, but is ${String(value)}.`);
}

export function checkFunction(owner: string, value: unknown): void {
  if (typeof value !== 'function') throw new ConfigError(`${owner} needs a function, but got ${typeof value}.`);
}

/** Kafka's rule for topic names, which also holds for all that becomes part of one. */
export function checkName(what: string, name: string, allowsDots = true): string {
  const pattern = allowsDots ? /^(?!\.\.?$)[\w.-]{1,249}$/ : /^[\w-]{1,249}$/;
  if (typeof name === 'string' && pattern.test(name)) return name;
  const allowed = `letters, digits, ${allowsDots ? '".", ' : ''}"_" and "-"`;
  throw new ConfigError(`${what} must be 1 to 249 ${allowed}, but is ${JSON.stringify(name)}.`);
}
