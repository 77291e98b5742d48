import type { FlowRecord, Input } from '../records/stream-record';
import type { ReceiveInput } from './pipeline';
import { Processor } from './processor';
import { type OpenInput, type Slot, type SlotOwner, Stages } from './stages';
import { type InputSpan, inSpan, runIn, runningSpan, type Tracing } from './tracing';

/** Stages that keep a span for each input. They are a subclass so that, with tracing off, no record meets a test for it. */
export class TracedStages extends Stages {
  private readonly spans = new Map<Input, InputSpan>();

  constructor(
    depth: number,
    onReady: () => void,
    private readonly app: string,
    private readonly tracing: Tracing,
  ) {
    super(depth, onReady);
  }

  startSpan(input: Input): InputSpan {
    const span = this.tracing.startSpan(this.app, input);
    this.spans.set(input, span);
    return span;
  }

  override end(): boolean {
    const isDone = super.end();
    if (isDone) this.endSpan(this.runningInput, this.failure);
    return isDone;
  }

  override defer<T>(owner: SlotOwner, record: FlowRecord, release: (result: T) => void): Slot<T> {
    return super.defer(owner, record, inSpan(runningSpan(), release));
  }

  override carry(record: FlowRecord, release: (record: FlowRecord) => void): void {
    super.carry(record, inSpan(runningSpan(), release));
  }

  override completeFirst(): OpenInput {
    const open = super.completeFirst();
    this.endSpan(open.input, open.failure);
    return open;
  }

  override cancel(): OpenInput[] {
    const cancelled = super.cancel();
    for (const { input, failure } of cancelled) this.endSpan(input, failure ?? 'undone');
    return cancelled;
  }

  private endSpan(input: Input, outcome: Parameters<InputSpan['end']>[0]): void {
    this.spans.get(input)?.end(outcome);
    this.spans.delete(input);
  }
}

/** Goes with `TracedStages`. */
export class TracedProcessor extends Processor {
  override run(input: Input, receive: ReceiveInput, stage?: number): void {
    const span = (this.stages as TracedStages).startSpan(input);
    super.run(input, () => runIn(span, () => receive(input)), stage);
  }
}
