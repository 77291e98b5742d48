import { ConfigError } from '../errors';
import { checkFunction } from '../options';

/**
 * Checks an operator's callback, and gives a check for its results. A promise that nobody awaits would pass a filter,
 * be written as `{}`, or fail after its record was committed.
 */
export function synchronous(operator: string, callback: unknown): <T>(result: T) => T {
  checkFunction(`${operator}()`, callback);
  const refusal = (): ConfigError =>
    new ConfigError(`${operator}() does not await its function. Use mapAsync(fn) or perRecord(call(fn)) for that.`);
  if (Object.prototype.toString.call(callback) === '[object AsyncFunction]') throw refusal();
  return (result) => {
    if (typeof (result as Partial<PromiseLike<unknown>> | undefined)?.then !== 'function') return result;
    if (result instanceof Promise) result.catch(() => {}); // the refusal is the error to report
    throw refusal();
  };
}
