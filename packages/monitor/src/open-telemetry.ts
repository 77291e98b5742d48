import {
  type Context,
  context,
  propagation,
  ROOT_CONTEXT,
  type Span,
  SpanKind,
  SpanStatusCode,
  type TextMapGetter,
  trace,
  type TracerProvider,
} from '@opentelemetry/api';
import { messageOf } from '@rxactly/core/errors';
import { checkOptionNames } from '@rxactly/core/options';
import { RecordHeaders } from '@rxactly/core/records/headers';
import type { FlowRecord, Input } from '@rxactly/core/records/stream-record';
import type { InputSpan, Tracing } from '@rxactly/core/task/tracing';

export interface OpenTelemetryOptions {
  /** By default, the one that the OpenTelemetry SDK has registered. */
  readonly tracerProvider?: TracerProvider;
}

const fromHeaders: TextMapGetter<RecordHeaders> = {
  keys: (headers) => headers.entries.map(([name]) => name),
  get: (headers, name) => headers.get(name) ?? undefined,
};

/**
 * Puts a span around each record, as a child of the trace in its headers. Handlers run inside it, and outputs carry it on.
 *
 * @example await run(ledger, { kafka, tracing: openTelemetry() });
 */
export function openTelemetry(options: OpenTelemetryOptions = {}): Tracing {
  checkOptionNames('openTelemetry()', options, ['tracerProvider']);
  const tracer = (options.tracerProvider ?? trace).getTracer('rxactly');
  return {
    startSpan(app, input) {
      const { source, offset, timerId, attempt } = input;
      const isTimer = timerId !== undefined;
      const headers = input.readHeaders();
      const parent = input.hasHeaders ? propagation.extract(ROOT_CONTEXT, headers, fromHeaders) : ROOT_CONTEXT;
      const attributes = {
        'messaging.system': 'kafka',
        'messaging.consumer.group.name': app,
        'messaging.destination.name': source.topic,
        'messaging.destination.partition.id': String(source.partition),
        ...(!isTimer && {
          'messaging.operation.name': 'process',
          'messaging.operation.type': 'process',
          'messaging.kafka.offset': offset,
          'rxactly.attempt': attempt,
        }),
      };
      const span = isTimer
        ? tracer.startSpan(`timer ${app}`, { kind: SpanKind.INTERNAL, attributes }, parent)
        : tracer.startSpan(`process ${source.topic}`, { kind: SpanKind.CONSUMER, attributes }, parent);
      return new OpenSpan(span, trace.setSpan(parent, span), input, headers);
    },
    headersToSend(given) {
      const headers = RecordHeaders.from(given);
      // A trace that the sender has named wins.
      if (isTraced(headers)) return headers;
      return RecordHeaders.from(headersFor(context.active())).with(headers);
    },
    outside: (work) => context.with(ROOT_CONTEXT, work),
  };
}

class OpenSpan implements InputSpan {
  constructor(
    private readonly span: Span,
    private readonly context: Context,
    private readonly input: Input,
    private readonly headers: RecordHeaders,
  ) {}

  run(work: () => void): void {
    context.with(this.context, work);
  }

  stamp(record: FlowRecord): FlowRecord {
    // A span that is not kept would be a missing parent, so the input's own headers go on.
    if (!this.span.isRecording()) return record;
    const isPassedOn = record.input === this.input && record.ownHeaders === undefined;
    const headers = isPassedOn ? this.headers : record.headers;
    // A record that a step held since an earlier input, or gave a trace itself, stays in that trace.
    if (!isPassedOn && isTraced(headers) && !isSameTrace(headers, this.headers)) return record;
    // Baggage is left as the steps have left it.
    return record.withHeaders(headers.with(headersFor(propagation.deleteBaggage(this.context))));
  }

  end(outcome: Parameters<InputSpan['end']>[0]): void {
    const { span } = this;
    if (outcome === 'undone') span.setAttribute('rxactly.undone', true);
    else if (outcome) {
      const { node, error } = outcome;
      span.setAttributes({ 'rxactly.step': node.label, 'error.type': error instanceof Error ? error.name : '_OTHER' });
      span.recordException(error instanceof Error ? error : messageOf(error));
      span.setStatus({ code: SpanStatusCode.ERROR, message: messageOf(error) });
    }
    span.end();
  }
}

function headersFor(from: Context): Record<string, string> {
  const headers = {};
  propagation.inject(from, headers);
  return headers;
}

function spanIdIn(headers: RecordHeaders): string | undefined {
  return trace.getSpanContext(propagation.extract(ROOT_CONTEXT, headers, fromHeaders))?.spanId;
}

function isTraced(headers: RecordHeaders): boolean {
  return spanIdIn(headers) !== undefined;
}

function isSameTrace(a: RecordHeaders, b: RecordHeaders): boolean {
  return spanIdIn(a) === spanIdIn(b);
}
