import { messageOf } from '@rxactly/core/errors';
import { LogError } from '@rxactly/core/log/index';
import { Code, ConnectionError } from '../protocol/errors';

/** A request got no answer, and is not safe to send again. */
export class StrayError extends LogError {
  constructor(cause: unknown) {
    super('unavailable', messageOf(cause), { cause });
  }
}

/** Whether the broker may yet act on the request that failed with this error. */
export function mayStillLand(error: unknown): boolean {
  if (error instanceof ConnectionError) return error.wasSent;
  return error instanceof StrayError || (error instanceof LogError && error.code === Code.requestTimedOut);
}
