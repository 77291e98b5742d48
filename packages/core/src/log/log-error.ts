import { RxactlyError } from '../errors';

/** What a caller has to tell apart. The numbers are Kafka's error codes. */
export type LogErrorKind =
  /** No answer in time, or too few replicas. A write may have happened, or may still. */
  | 'unavailable'
  /** The commit may or may not have happened. */
  | 'outcome-unknown'
  /** The producer's epoch, sequence or transaction is no longer valid: 45, 47, 48, 49, 59, 90, 120. */
  | 'fenced'
  /** 27 */
  | 'rebalancing'
  /** 22 */
  | 'stale-generation'
  /** 25 */
  | 'unknown-member'
  /** 82 */
  | 'instance-fenced'
  /** The offset is outside the log, or the log was cut back below it. */
  | 'out-of-range'
  /** The topic was deleted, or deleted and created again. */
  | 'topic-changed'
  /** 10, 18 */
  | 'too-large'
  /** 32, 87 */
  | 'invalid-record'
  /** Credentials or permissions. Retrying cannot help. */
  | 'denied'
  /** A version, a setting or data that cannot work. Retrying cannot help. */
  | 'unusable'
  | 'closed'
  | 'unexpected';

export interface LogErrorDetails {
  readonly cause?: unknown;
  readonly code?: number;
  readonly topic?: string;
  readonly partition?: number;
}

export class LogError extends RxactlyError {
  override name = 'LogError';
  readonly code?: number;
  readonly topic?: string;
  readonly partition?: number;

  constructor(
    readonly kind: LogErrorKind,
    message: string,
    details: LogErrorDetails = {},
  ) {
    super(message, details);
    this.code = details.code;
    this.topic = details.topic;
    this.partition = details.partition;
  }
}

export function isLogError(error: unknown, ...kinds: LogErrorKind[]): error is LogError {
  return error instanceof LogError && kinds.includes(error.kind);
}
