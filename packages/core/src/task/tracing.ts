import type { HeadersInit } from '../records/headers';
import type { FlowRecord, Input } from '../records/stream-record';
import type { Failure } from './stages';

/** What `openTelemetry()` of `rxactly/monitor` gives. */
export interface Tracing {
  startSpan(app: string, input: Input): InputSpan;
  /** The headers for a record that `send` takes now. */
  headersToSend(headers: HeadersInit | undefined): HeadersInit | undefined;
  /** Runs the work in no span, and so also all that it schedules. */
  outside(work: () => void): void;
}

/** One try of one input, from its decoding until its last step. */
export interface InputSpan {
  run(work: () => void): void;
  /** An output of the input, with headers that continue from this span. */
  stamp(record: FlowRecord): FlowRecord;
  /** `'undone'` means that it was given up through no fault of its own, to be done again. */
  end(outcome: Failure | 'undone' | undefined): void;
}

let running: InputSpan | undefined;

/** That of the input whose steps are being called. With tracing off, there never is one. */
export function runningSpan(): InputSpan | undefined {
  return running;
}

/** Work that waits for its turn is started by some other record's, in whose span it would otherwise run. */
export function inSpan<Arguments extends unknown[]>(
  span: InputSpan | undefined,
  work: (...all: Arguments) => void,
): (...all: Arguments) => void {
  return span === undefined ? work : (...all) => runIn(span, () => work(...all));
}

export function runIn(span: InputSpan, work: () => void): void {
  const outer = running;
  running = span;
  try {
    span.run(work);
  } finally {
    running = outer;
  }
}
