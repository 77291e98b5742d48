import type { OperatorFunction } from 'rxjs';
import { defineOperator, type StepContext } from '../operators/define-operator';
import { onEach } from '../operators/on-each';
import { RecordKey } from '../records/record-key';
import { flowOf, type KeyedRecord, type StreamRecord } from '../records/stream-record';
import type { GlobalRows } from '../tables/global-rows';
import { lookupOf, type View } from '../tables/view';
import type { AnyOperator } from '../topology/operator';
import { streamOf } from '../topology/stream';
import type { StreamJoin } from './sides';

type AnyRecord = StreamRecord<unknown, unknown>;

/** Only the stream has results. The table is an input so that it runs in the same task, merged by time. */
export function joinTable(view: View, join: StreamJoin): AnyOperator {
  return defineOperator<unknown, unknown>({
    kind: join.kind,
    keyed: true,
    takesKeyless: true,
    reads: [view.rows.definition],
    others: [streamOf(view.changes)],
    create(context) {
      const rows = lookupOf(view, context);
      return lookingUp(join, context, (record) =>
        flowOf(record).recordKey === null ? null : rows.get(record as KeyedRecord<unknown, unknown>),
      );
    },
  });
}

export function joinGlobalTable(
  rows: GlobalRows,
  join: StreamJoin,
  on: ((value: unknown, record: AnyRecord) => unknown) | undefined,
): AnyOperator {
  const keyOf = (record: AnyRecord): RecordKey | null => {
    if (!on) return flowOf(record).recordKey;
    const key = on(record.value, record) ?? null;
    return key === null ? null : RecordKey.ofValue(rows.keyCodec, key);
  };
  return defineOperator<unknown, unknown>({
    kind: join.kind,
    globals: [rows],
    create: (context) =>
      lookingUp(join, context, (record) => {
        const key = keyOf(record);
        return key && rows.get(key);
      }),
  });
}

function lookingUp(
  { type, joiner }: StreamJoin,
  context: StepContext,
  find: (record: AnyRecord) => unknown,
): OperatorFunction<AnyRecord, AnyRecord> {
  const unmatched = context.counter('unmatched_records');
  return onEach((record, output) => {
    if (record.value === null) return;
    const row = find(record);
    if (row === null) unmatched.add();
    if (row !== null || type === 'left') output.next(record.withValue(joiner(record.value, row, record)));
  });
}
