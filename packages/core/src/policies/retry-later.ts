import { CodecError, ConfigError, RxactlyError } from '../errors';
import { checkCount, checkOptionNames } from '../options';
import { store } from '../state/store';
import { type Duration, toMillis } from '../time/duration';
import { checkPolicy, type ErrorHandler, type ErrorPolicy, type Retries } from './error-policy';

export interface RetryOptions {
  /** Names the store in which records wait. */
  readonly name: string;
  /** The wait before each retry. */
  readonly delays: readonly Duration[];
  /** For a record whose retries are used up. By default the app stops. */
  readonly then?: ErrorPolicy;
  /** With this many records waiting in a partition, no new ones are read from it. 10,000 by default. */
  readonly maxWaiting?: number;
}

/** Throw it from a handler where trying again would not help. `retryLater` then goes straight to its `then`. */
export class PermanentError extends RxactlyError {
  override name = 'PermanentError';
}

const stop: ErrorHandler = ({ error }) => {
  throw error;
};

/**
 * Tries a failed record again later. It waits durably, its key's later records wait behind it, and other keys go on.
 *
 * @example retryLater({ name: 'retries', delays: ['10s', '1m', '10m'], then: deadLetter('orders-dead') })
 */
export function retryLater(options: RetryOptions): ErrorPolicy {
  checkOptionNames('retryLater()', options, ['name', 'delays', 'then', 'maxWaiting']);
  const { delays, then, maxWaiting = 10_000 } = options;
  const { name } = store({ name: options.name });
  const owner = `retryLater "${name}"`;
  if (!Array.isArray(delays) || delays.length === 0)
    throw new ConfigError(`${owner} needs at least one delay, as in delays: ['10s', '1m'].`);
  if (then !== undefined) checkPolicy(`The then of ${owner}`, then);
  if (then?.retries) throw new ConfigError(`The then of ${owner} cannot retry too. List all delays in one retryLater.`);
  return {
    topics: then?.topics ?? [],
    retries: {
      name,
      delays: delays.map((delay: Duration) => toMillis(delay, `A delay of ${owner}`)),
      maxWaiting: checkCount(`The maxWaiting of ${owner}`, maxWaiting),
    },
    create: () => then?.create() ?? stop,
  };
}

/** How long to wait after this attempt, or nothing if it was the last. Bytes do not get better by waiting. */
export function delayAfter(attempt: number, error: unknown, retries: Retries | undefined): number | undefined {
  return error instanceof PermanentError || error instanceof CodecError ? undefined : retries?.delays[attempt - 1];
}
