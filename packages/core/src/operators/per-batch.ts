import { finalize, pipe } from 'rxjs';
import { ConfigError, OutageError } from '../errors';
import { checkCount, checkOptionNames } from '../options';
import type { StreamRecord } from '../records/stream-record';
import { Fifo } from '../task/fifo';
import { idempotencyKeyOf } from '../task/idempotency-key';
import { inSpan } from '../task/tracing';
import type { PerBatch } from '../topology/ladders';
import { defineOperator } from './define-operator';
import { onEach } from './on-each';
import { RecordScope } from './per-record';
import { ScopedRuns, splitArguments } from './scoped-runs';

export interface PerBatchOptions {
  /** Shows in errors, and keeps idempotency keys the same when steps of this kind are added before it. */
  readonly name?: string;
  /** The most values in a batch. 500 by default. A batch never waits to fill. */
  readonly size?: number;
}

type AnyRecord = StreamRecord<unknown, unknown>;

/**
 * Runs any RxJS operators on an array of the values at hand, for a bulk look-up. They must emit one array, with one
 * result per value. A batch that fails is tried again in halves, until the record to blame is found.
 *
 * @example perBatch(call((payments) => scoreAll(payments)), timeout(5000))
 */
export const perBatch = ((...all: unknown[]) => {
  const [operators, options] = splitArguments<PerBatchOptions>('perBatch()', all);
  checkOptionNames('perBatch()', options, ['name', 'size']);
  const size = checkCount('The size of perBatch()', options.size ?? 500);

  return defineOperator({
    kind: 'perBatch',
    name: options.name,
    async: { window: 2 * size },
    create(context) {
      const batches = new Batches(new ScopedRuns(operators), size);
      return pipe(
        onEach<AnyRecord, AnyRecord>((record, output) => {
          const result = context.defer<unknown[]>(record, ([value]) => output.next(record.withValue(value)));
          if (result.isPending) batches.add(new RecordScope(record, result));
        }),
        finalize(() => batches.close()),
      );
    },
  });
}) as PerBatch<PerBatchOptions>;

/** One batch at a time, so that a key's records stay in order. */
class Batches {
  private readonly waiting = new Fifo<RecordScope>();
  /** The parts of failed batches, the next one last. */
  private readonly halves: RecordScope[][] = [];
  private state: 'idle' | 'busy' | 'closed' = 'idle';

  constructor(
    private readonly runs: ScopedRuns,
    private readonly size: number,
  ) {}

  add(member: RecordScope): void {
    this.waiting.push(member);
    if (this.state !== 'idle') return;
    this.state = 'busy';
    this.proceed();
  }

  close(): void {
    this.state = 'closed';
    this.runs.unsubscribe();
  }

  // Not at once: the task is still handing over the records at hand.
  private readonly proceed = (): void => queueMicrotask(() => this.runNext());

  private runNext(): void {
    if (this.state === 'closed') return;
    const next =
      this.halves.pop() ?? Array.from({ length: Math.min(this.size, this.waiting.size) }, () => this.waiting.shift()!);
    if (next.length === 0) return void (this.state = 'idle');
    const records = next.filter(({ result }) => result.isPending);
    if (records.length === 0) return this.proceed();
    const scope = {
      records,
      get idempotencyKey(): string {
        return idempotencyKeyOf(records.map((member) => member.idempotencyKey));
      },
    };
    const values = records.map(({ record }) => record.value);
    const start = inSpan(records[0].span, this.runs.start.bind(this.runs));
    start(
      scope,
      values,
      (outputs) => this.complete(records, outputs),
      (error) => this.fail(records, error),
    );
  }

  private complete(records: RecordScope[], outputs: unknown[]): void {
    const [results] = outputs;
    if (outputs.length !== 1 || !Array.isArray(results) || results.length !== records.length) {
      return this.fail(
        records,
        new ConfigError(`perBatch() must emit one array of ${records.length} results, one per value.`),
      );
    }
    records.forEach(({ result }, index) => result.resolve([results[index]]));
    this.proceed();
  }

  private fail(records: RecordScope[], error: unknown): void {
    if (records.length === 1 || error instanceof OutageError || error instanceof ConfigError) {
      return records[0].result.reject(error, this.proceed);
    }
    const middle = records.length >> 1;
    this.halves.push(records.slice(middle), records.slice(0, middle));
    this.proceed();
  }
}
