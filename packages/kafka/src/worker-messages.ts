import type { Status } from '@rxactly/core/app/status';
import * as errors from '@rxactly/core/errors';
import { LogError } from '@rxactly/core/log/index';

/** The environment variable that makes a process a worker. It holds a `WorkerOrders`. */
export const ORDERS_VARIABLE = 'RXACTLY_WORKER';

export interface WorkerOrders {
  /** The one topology to run, of all that the script has. */
  readonly app: string;
  readonly instance: string;
  /** Whether to leave the group on a signal. */
  readonly leave: boolean;
}

export type ToWorker = { readonly rxactly: 'stop'; readonly leave: boolean };

export type ToPrimary =
  /** The script has come to its `run()`. */
  | { readonly rxactly: 'arrived' }
  | { readonly rxactly: 'status'; readonly status: Status }
  /** It could not start for want of a broker. */
  | { readonly rxactly: 'unavailable'; readonly error: PackedError }
  | { readonly rxactly: 'failed'; readonly error: PackedError };

export interface PackedError {
  readonly fields: { readonly name: string; readonly message: string; readonly stack?: string };
  readonly cause?: PackedError;
}

const CAUSES = 4;
const CLASSES: readonly unknown[] = [...Object.values(errors), LogError];

/** Keeps what a host would look at: the class, the message, the stack, plain fields such as the offset, and the causes. */
export function packError(thrown: unknown, causes = CAUSES): PackedError {
  const error = thrown instanceof Error ? thrown : new Error(String(thrown));
  const { name, message, stack, cause } = error;
  const plain = Object.entries(error).filter(([, value]) => ['string', 'number', 'boolean'].includes(typeof value));
  return {
    fields: { ...Object.fromEntries(plain), name, message, stack },
    cause: cause === undefined || causes === 0 ? undefined : packError(cause, causes - 1),
  };
}

export function unpackError({ fields, cause }: PackedError): Error {
  const error = Object.assign(new Error(fields.message, cause && { cause: unpackError(cause) }), fields);
  const type = CLASSES.find((one) => typeof one === 'function' && one.name === fields.name);
  return typeof type === 'function' ? (Object.setPrototypeOf(error, type.prototype as object) as Error) : error;
}
