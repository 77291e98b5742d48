/** The base of every error that rxactly raises. Messages hold no secrets and no record contents. */
export class RxactlyError extends Error {
  override name = 'RxactlyError';
}

/** An option, a topology or a topic is set up wrongly. Running again will not help until it is changed. */
export class ConfigError extends RxactlyError {
  override name = 'ConfigError';
}

/** Bytes or a value that a codec cannot take. */
export class CodecError extends RxactlyError {
  override name = 'CodecError';
}

/** Going on would lose, repeat or misplace records, so the app stopped. */
export class IntegrityError extends RxactlyError {
  override name = 'IntegrityError';
}

/** Something that a step depends on is down. The record is not to blame: the task pauses and tries again. */
export class OutageError extends RxactlyError {
  override name = 'OutageError';
}

/** A transaction may or may not have committed. */
export class OutcomeUnknownError extends RxactlyError {
  override name = 'OutcomeUnknownError';
}

export interface RecordPlace {
  readonly topology: string;
  readonly step: string;
  readonly topic: string;
  readonly partition: number;
  /** -1 where a timer failed, and no record. */
  readonly offset: number;
}

/** A step failed on a record. What it threw is the `cause`. */
export class RecordError extends RxactlyError implements RecordPlace {
  override name = 'RecordError';
  readonly topology!: string;
  readonly step!: string;
  readonly topic!: string;
  readonly partition!: number;
  readonly offset!: number;

  constructor(place: RecordPlace, cause: unknown) {
    const input = place.offset < 0 ? 'a timer' : `offset ${place.offset}`;
    super(
      `Step "${place.step}" of "${place.topology}" failed on ${input} of topic "${place.topic}", ` +
        `partition ${place.partition}: ${messageOf(cause)}`,
      { cause },
    );
    Object.assign(this, place);
  }
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
