import type { Status } from '@rxactly/core/app/status';

export interface Process {
  /** 1 for the primary, as in the workers' names. */
  readonly worker: number;
  readonly status: Status;
}

/** The primary, and each of its workers that has reported. */
export function processesOf(primary: Status): Process[] {
  return [primary, ...primary.workers.map(({ status }) => status)].flatMap((status, index) =>
    status ? [{ worker: index + 1, status }] : [],
  );
}

export function sum(values: Iterable<number>): number {
  let total = 0;
  for (const value of values) total += value;
  return total;
}
