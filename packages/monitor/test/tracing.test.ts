import { setImmediate as nextTurn } from 'node:timers/promises';
import { context, SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import { InMemorySpanExporter, NodeTracerProvider, SimpleSpanProcessor } from '@opentelemetry/sdk-trace-node';
import * as rx from 'rxactly';
import { openTelemetry } from 'rxactly/monitor';
import { testApp } from 'rxactly/testing';
import { beforeEach, expect, it, onTestFinished } from 'vitest';
import { input, output, piped, rig } from './support/rig';

const exporter = new InMemorySpanExporter();
new NodeTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }).register();
beforeEach(() => exporter.reset());

const PARENT = 'b7ad6b7169203331';
const traceOf = (n: number) => String(n).padStart(32, 'a');
const traced = (n: number, flags = '01') => ({
  key: 'a',
  value: n,
  headers: { traceparent: `00-${traceOf(n)}-${PARENT}-${flags}`, tenant: 'acme' },
});
const spans = () => exporter.getFinishedSpans();
const headerOf = (span) => `00-${span.spanContext().traceId}-${span.spanContext().spanId}-01`;
const activeTrace = () => trace.getActiveSpan()?.spanContext().traceId;
const traceparentsIn = (app) => app.read(output).map(({ headers }) => headers.all('traceparent').join());

async function started(operators, options: object = { tracing: openTelemetry() }) {
  const app = await testApp(piped(operators), { logger: { warn() {}, error() {} }, ...options });
  onTestFinished(() => app.stop());
  return app;
}

it("makes a child of the record's trace, and passes that on with the other headers", async () => {
  const app = await started([rx.map(activeTrace)]);
  await app.send(input, traced(1));
  expect(spans()).toMatchObject([
    {
      name: 'process input',
      kind: SpanKind.CONSUMER,
      parentSpanContext: { traceId: traceOf(1), spanId: PARENT },
      attributes: { 'messaging.consumer.group.name': 'app', 'messaging.kafka.offset': 0 },
    },
  ]);
  expect(traceparentsIn(app)).toEqual([headerOf(spans()[0])]);
  expect(app.read(output).map(({ value, headers }) => [value, headers.get('tenant')])).toEqual([[traceOf(1), 'acme']]);
});

it('makes no span when it is off, and leaves the header as it is', async () => {
  const app = await started([], {});
  await app.send(input, traced(1));
  expect([spans(), traceparentsIn(app)]).toEqual([[], [traced(1).headers.traceparent]]);
});

const later = () => nextTurn().then(activeTrace);
it.each(
  Object.entries({
    mapAsync: () => rx.mapAsync(later),
    'a step after a call': () => rx.compose(rx.mapAsync(later), rx.map(activeTrace)),
    'a call after state': () => rx.compose(rx.count({ name: 'count' }), rx.mapAsync(later)),
    perBatch: () =>
      rx.perBatch(
        rx.call(async () => [await later()]),
        { size: 1 },
      ),
    process: () => rx.process({ store: rx.store({ name: 'kept' }), onRecord: async () => [await later()] }),
  }),
)("runs %s in its own record's span, also after waiting for its key's turn", async (_, step) => {
  const app = await started([step()]);
  await app.send(
    input,
    [1, 2, 3].map((n) => traced(n)),
  );
  expect(app.read(output).map(({ value }) => value)).toEqual([1, 2, 3].map(traceOf));
  expect(traceparentsIn(app)).toEqual(spans().map(headerOf));
});

it('goes on through a repartition', async () => {
  const app = await started([rx.keyBy(() => 'b', { name: 'moved' }), rx.count({ name: 'count' })]);
  await app.send(input, traced(1));
  const [first, second] = spans();
  expect(second.parentSpanContext!.spanId).toBe(first.spanContext().spanId);
  expect(traceparentsIn(app)).toEqual([headerOf(second)]);
});

it('leaves a record that a timer lets go in its own trace', async () => {
  const app = await started([rx.delay('1m', { name: 'held' })]);
  await app.send(input, traced(1));
  await app.advance('2m');
  expect(spans().map(({ name }) => name)).toEqual(['process input', 'timer app']);
  expect(traceparentsIn(app)).toEqual([expect.stringContaining(traceOf(1))]);
});

it('marks the span of a failed record, and of one that a stop cuts short', async () => {
  const charge = (n) => (n === 1 ? Promise.reject(new RangeError('declined')) : new Promise(() => {}));
  const app = await started([rx.mapAsync(charge, { name: 'charge' })], { tracing: openTelemetry(), patience: 10 });
  await app.send(input, [traced(1), traced(2)]);
  await app.stop();
  expect(spans()).toMatchObject([
    {
      status: { code: SpanStatusCode.ERROR, message: 'declined' },
      attributes: { 'rxactly.step': 'charge', 'error.type': 'RangeError' },
    },
    { status: { code: SpanStatusCode.UNSET }, attributes: { 'rxactly.undone': true } },
  ]);
});

it('keeps an unsampled trace unsampled, and begins one where the header is missing or malformed', async () => {
  const app = await started([]);
  const malformed = [{ traceparent: 'nonsense' }, { traceparent: null }, {}].map((headers) => ({ value: 0, headers }));
  await app.send(input, [traced(1, '00'), ...malformed]);
  expect(spans().map((span) => span.parentSpanContext)).toEqual([undefined, undefined, undefined]);
  expect(traceparentsIn(app)).toEqual([traced(1, '00').headers.traceparent, ...spans().map(headerOf)]);
});

it("continues a request's trace through send, unless the message names its own", async () => {
  const { start } = rig({ isRealTime: true });
  const app = await start(piped([]), 'one', { tracing: openTelemetry() });
  const request = trace.getTracer('host').startSpan('POST /payments');
  await context.with(trace.setSpan(context.active(), request), () => app.send(input, [{ value: 0 }, traced(1)]));
  await expect
    .poll(() => spans().map((span) => span.parentSpanContext?.spanId), { timeout: 20_000 })
    .toEqual([request.spanContext().spanId, PARENT]);
});
