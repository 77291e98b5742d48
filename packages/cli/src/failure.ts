export const Exit = { ok: 0, failed: 1, usage: 2, findings: 3 } as const;

/** The command, a setting or an input file is wrong. Nothing was done. */
export class UsageError extends Error {
  override name = 'UsageError';
}

/** Goes by name, so that `--help` need not load the engine. These messages say all, and a stack would be noise. */
const WRONGLY_SET_UP = ['UsageError', 'ConfigError'];
const EXPLAINED = [
  ...WRONGLY_SET_UP,
  ...['RxactlyError', 'CodecError', 'IntegrityError', 'OutageError', 'OutcomeUnknownError', 'RecordError', 'LogError'],
];

export function exitCodeOf(error: unknown): number {
  return error instanceof Error && WRONGLY_SET_UP.includes(error.name) ? Exit.usage : Exit.failed;
}

export interface Failure {
  readonly name: string;
  readonly message: string;
  /** Of the error in the user's code that is behind it, if there is one. */
  readonly stack?: string;
}

export function failureOf(error: unknown): Failure {
  if (!(error instanceof Error)) return { name: 'Error', message: String(error) };
  const { name, message } = error;
  let cause: unknown = error;
  // Behind a LogError are only sockets and kafkajs.
  while (cause instanceof Error && EXPLAINED.includes(cause.name) && cause.name !== 'LogError') cause = cause.cause;
  const isUnexplained = cause instanceof Error && cause.name !== 'LogError';
  return { name, message, ...(isUnexplained && { stack: (cause as Error).stack }) };
}
