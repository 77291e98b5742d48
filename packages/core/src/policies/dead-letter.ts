import { bytes } from '../codecs/bytes';
import { nullable } from '../codecs/nullable';
import { CodecError, RxactlyError } from '../errors';
import { checkCount, checkOptionNames } from '../options';
import { topic, type Topic } from '../topology/topic';
import { Breaker } from './breaker';
import type { ErrorPolicy, FailedInput } from './error-policy';
import { letterHeaders } from './letter-headers';

export interface DeadLetterOptions {
  /** How many records may fail in a row before the app stops, in place of the default limits. It may be `Infinity`. */
  readonly tolerate?: number;
}

/** How much of its key and of its value a truncated letter keeps. */
const TRUNCATED_BYTES = 256;

/**
 * Sets a failed record aside in a topic, as it was read, in the same transaction that moves past it. When nearly every
 * record fails, the app stops instead.
 *
 * @example topology('ledger', build, { onError: deadLetter('payments-dead') })
 */
export function deadLetter(topicName: string, options: DeadLetterOptions = {}): ErrorPolicy {
  const letters = topic(topicName, { key: bytes(), value: nullable(bytes()) });
  checkOptionNames('deadLetter()', options, ['tolerate']);
  const { tolerate } = options;
  if (tolerate !== undefined && tolerate !== Infinity) checkCount('The tolerate of deadLetter()', tolerate);
  return {
    topics: [letters],
    create() {
      const breaker = new Breaker(tolerate);
      return (failed) => {
        if (!breaker.trips(failed.passedSoFar, failed.now)) return writeLetter(letters, failed);
        throw new RxactlyError(
          `Nearly every record fails, so no more go to "${topicName}". If the records really are to blame, raise ` +
            `tolerate in deadLetter(). ${failed.error.message}`,
          { cause: failed.error },
        );
      };
    },
  };
}

function writeLetter(letters: Topic, { input, error, now, write, logger }: FailedInput): void {
  const letterOf = (longest: number): Parameters<typeof write>[1] => {
    const field = (start: number, length: number): Buffer | null =>
      length < 0 ? null : input.bytes.subarray(start, start + Math.min(length, longest));
    return {
      key: field(input.keyStart, input.keyLength),
      value: field(input.valueStart, input.valueLength),
      headers: letterHeaders(input, error, longest !== Infinity),
      timestamp: now,
    };
  };
  try {
    write(letters, letterOf(Infinity));
  } catch (refusal) {
    if (!(refusal instanceof CodecError)) throw refusal;
    // Too large. The headers still say where the whole record is.
    write(letters, letterOf(TRUNCATED_BYTES));
    logger.warn(
      `The dead letter for offset ${error.offset} of topic "${error.topic}", partition ${error.partition} is truncated. ` +
        refusal.message,
    );
  }
}
