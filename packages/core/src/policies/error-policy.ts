import { ConfigError, type RecordError } from '../errors';
import type { NewRecord } from '../output/staged-records';
import type { Input } from '../records/stream-record';
import type { Topic } from '../topology/topic';

/** What to do with a record that failed. By the time it is asked, all of that record's effects are undone. */
export interface ErrorPolicy {
  /** The topics that it writes. */
  readonly topics: readonly Topic[];
  /** Called once per app. */
  create(): ErrorHandler;
}

/** Returns if the task may go on past the record, and throws to stop the app. */
export type ErrorHandler = (failed: FailedInput) => void;

export interface FailedInput {
  readonly input: Input;
  readonly error: RecordError;
  /** How many inputs the app has begun so far, this one included. */
  readonly inputsSoFar: number;
  /** Adds a record to the transaction. Throws a `CodecError`, and adds nothing, if the topic would refuse it. */
  readonly write: (topic: Topic, record: NewRecord) => void;
  readonly now: number;
}

export function checkPolicy(owner: string, policy: ErrorPolicy): void {
  if (typeof policy?.create !== 'function')
    throw new ConfigError(`${owner} needs an error policy, such as deadLetter(topic).`);
}
