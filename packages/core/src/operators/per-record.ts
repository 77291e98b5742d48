import { finalize, pipe } from 'rxjs';
import { checkCount, checkOptionNames } from '../options';
import type { StreamRecord } from '../records/stream-record';
import { runningSpan } from '../task/tracing';
import type { PerRecord } from '../topology/ladders';
import type { Operator } from '../topology/operator';
import type { CallScope } from './call';
import { type Deferred, defineOperator } from './define-operator';
import { KeyLanes } from './key-lanes';
import { onEach } from './on-each';
import { ScopedRuns, splitArguments } from './scoped-runs';

export interface PerRecordOptions {
  /** Shows in errors, and keeps idempotency keys the same when steps of this kind are added before it. */
  readonly name?: string;
  /** How many records of one partition may be at work at once. 32 by default. */
  readonly concurrency?: number;
}

type AnyRecord = StreamRecord<unknown, unknown>;

/** Enough inputs ahead that other keys keep busy while one key's records take their turns. */
const WINDOW_PER_LANE = 64;

/**
 * Runs any RxJS operators on each value, in a subscription of its own. What they emit counts once they complete.
 * Records of one key take turns, and results leave in input order.
 *
 * @example perRecord(call(screen), timeout(5000), retry(3), { concurrency: 100 })
 */
export const perRecord = ((...all: unknown[]) => perRecordStep('perRecord', all)) as PerRecord<PerRecordOptions>;

export function perRecordStep<K, V, R>(kind: string, all: readonly unknown[]): Operator<K, V, K, R> {
  const [operators, options] = splitArguments<PerRecordOptions>(`${kind}()`, all);
  checkOptionNames(`${kind}()`, options, ['name', 'concurrency']);
  const concurrency = checkCount(`The concurrency of ${kind}()`, options.concurrency ?? 32);

  return defineOperator<K, V, K, R>({
    kind,
    name: options.name,
    async: { window: concurrency * WINDOW_PER_LANE },
    create(context) {
      const lanes = new KeyLanes(concurrency);
      const runs = new ScopedRuns(operators);
      return pipe(
        onEach<StreamRecord<K, V>, StreamRecord<K, R>>((record, output) => {
          const result = context.defer<unknown[]>(record, (values) => {
            for (const value of values) output.next(record.withValue(value as R));
          });
          if (!result.isPending) return;
          lanes.add(record, (done, standAside) => {
            if (!result.isPending) return done();
            const complete = (values: unknown[]): void => {
              result.resolve(values);
              done();
            };
            const fail = (error: unknown): void => {
              // The key's next record waits for the verdict: it must not overtake one that will be retried.
              standAside();
              result.reject(error, done);
            };
            runs.start(new RecordScope(record, result), record.value, complete, fail);
          });
        }),
        finalize(() => {
          lanes.close();
          runs.unsubscribe();
        }),
      );
    },
  });
}

export class RecordScope implements CallScope {
  readonly span = runningSpan();

  constructor(
    readonly record: AnyRecord,
    readonly result: Deferred<unknown[]>,
  ) {}

  get idempotencyKey(): string {
    return this.result.idempotencyKey;
  }

  get records(): CallScope['records'] {
    return [this];
  }
}
