import { ConfigError, type RecordError } from '../errors';
import type { Logger } from '../logger';
import type { NewRecord } from '../output/outgoing-records';
import type { Input } from '../records/stream-record';
import type { Topic } from '../topology/topic';

/** What to do with a record that failed. By the time it is asked, all of that record's effects are undone. */
export interface ErrorPolicy {
  /** The topics that it writes. */
  readonly topics: readonly Topic[];
  /** If given, the handler gets a record only once its retries are used up. */
  readonly retries?: Retries;
  /** Called once for each part of a running app. */
  create(): ErrorHandler;
}

export interface Retries {
  /** Names the store in which records wait. */
  readonly name: string;
  /** The milliseconds before each retry. */
  readonly delays: readonly number[];
  readonly maxWaiting: number;
}

/** Returns if the task may go on past the record, and throws to stop the app. */
export type ErrorHandler = (failed: FailedInput) => void;

export interface FailedInput {
  readonly input: Input;
  readonly error: RecordError;
  /** How many records have come through this part of the topology without failing, since the app started. */
  readonly passedSoFar: number;
  /** Adds a record to the transaction. Throws a `CodecError`, and adds nothing, if the topic would refuse it. */
  readonly write: (topic: Topic, record: NewRecord) => void;
  readonly now: number;
  readonly logger: Logger;
}

export function checkPolicy(owner: string, policy: ErrorPolicy): void {
  if (typeof policy?.create !== 'function')
    throw new ConfigError(`${owner} needs an error policy, such as deadLetter(topic).`);
}
