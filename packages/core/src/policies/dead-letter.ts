import { bytes } from '../codecs/bytes';
import { nullable } from '../codecs/nullable';
import { CodecError, messageOf, RxactlyError } from '../errors';
import type { Input } from '../records/stream-record';
import { Fifo } from '../task/fifo';
import { topic } from '../topology/topic';
import type { ErrorPolicy, FailedInput } from './error-policy';

/** The app stops when this many of the last `RECENT_INPUTS` have failed: the fault is then not in the records. */
const MOST_FAILURES = 95;
const RECENT_INPUTS = 100;
const LONGEST_MESSAGE = 1000;

/**
 * Sets a failed record aside in a topic, as it was read, in the same transaction that moves past it.
 *
 * @example topology('ledger', build, { onError: deadLetter('payments-dead') })
 */
export function deadLetter(topicName: string): ErrorPolicy {
  const letters = topic(topicName, { key: bytes(), value: nullable(bytes()) });
  return {
    topics: [letters],
    create() {
      const recent = new Fifo<number>();
      return (failed) => {
        recent.push(failed.inputsSoFar);
        while (recent.at(0)! <= failed.inputsSoFar - RECENT_INPUTS) recent.shift();
        if (recent.size >= MOST_FAILURES) {
          throw new RxactlyError(
            `Nearly every record fails, so no more go to "${topicName}". ${failed.error.message}`,
            { cause: failed.error },
          );
        }
        const { key, value } = originalOf(failed.input);
        const headers = failed.input.readHeaders().with(headersFor(failed));
        try {
          failed.write(letters, { key, value, headers, timestamp: failed.now });
        } catch (error) {
          if (!(error instanceof CodecError)) throw error;
          // Too large. The headers still say where the whole record is.
          failed.write(letters, {
            key: key?.subarray(0, 256),
            value: value && value.subarray(0, 256),
            headers: { ...headersFor(failed), 'rxactly.truncated': 'true' },
            timestamp: failed.now,
          });
        }
      };
    },
  };
}

function originalOf({ bytes, keyStart, keyLength, valueStart, valueLength }: Input): {
  key: Buffer | null;
  value: Buffer | null;
} {
  return {
    key: keyLength < 0 ? null : bytes.subarray(keyStart, keyStart + keyLength),
    value: valueLength < 0 ? null : bytes.subarray(valueStart, valueStart + valueLength),
  };
}

function headersFor({ error, input }: FailedInput): Record<string, string> {
  return {
    'rxactly.error': messageOf(error.cause).slice(0, LONGEST_MESSAGE),
    'rxactly.topology': error.topology,
    'rxactly.step': error.step,
    'rxactly.topic': error.topic,
    'rxactly.partition': String(error.partition),
    'rxactly.offset': String(error.offset),
    'rxactly.timestamp': String(input.timestamp),
  };
}
