import { defineOperator, type StepContext } from '../operators/define-operator';
import { onEach } from '../operators/on-each';
import type { KeyedRecord } from '../records/stream-record';
import { applyOperators } from '../topology/operator';
import type { Flow } from '../topology/stream';
import type { Change, RowStore } from './rows';

/** What a function over a table's rows gets second. A row may be looked at again at any time, so there is no more. */
export interface RowKey<K> {
  readonly key: K;
}

type Derive = (row: unknown, of: RowKey<unknown>) => unknown;

/** What the builder knows of a table: a store, seen through any filters and maps. */
export interface View {
  /** Its records hold a `Change`. */
  readonly changes: Flow;
  readonly rows: RowStore<unknown>;
  /** From a stored row to this table's, or to `null`. */
  readonly derive?: Derive;
}

export interface Lookup {
  get(record: KeyedRecord<unknown, unknown>): unknown;
  /** Of the row that `get` gave last, or -1 if it gave `null`. */
  readonly time: number;
}

/** The step must have `view.rows.definition` among its `reads`. */
export function lookupOf({ rows: store, derive }: View, context: StepContext): Lookup {
  const rows = store.open(context);
  if (!derive) return rows;
  const lookup = {
    time: -1,
    get(record: KeyedRecord<unknown, unknown>): unknown {
      const stored = rows.get(record);
      const row = stored === null ? null : derive(stored, record);
      lookup.time = row === null ? -1 : rows.time;
      return row;
    },
  };
  return lookup;
}

/** A table that stores nothing: `next` is applied to each change, and again at each look-up. */
export function derived(view: View, kind: 'filter' | 'map', next: Derive): View {
  const { rows, derive } = view;
  const nextOrNull: Derive = (row, of) => (row === null ? null : next(row, of));
  if (kind === 'filter') rows.sendsBefore = true;
  const step = defineOperator<unknown, Change<unknown>>({
    kind: `table ${kind}`,
    keyed: true,
    create: () =>
      onEach((record, output) => {
        const row = nextOrNull(record.value.row, record);
        const before = nextOrNull(record.value.before, record);
        // Or a filter that keeps few rows would send a tombstone for each change of all the others.
        if (kind === 'map' || row !== null || before !== null) output.next(record.withValue({ row, before }));
      }),
  });
  return {
    changes: applyOperators(view.changes, [step]),
    rows,
    derive: derive ? (row, of) => nextOrNull(derive(row, of), of) : next,
  };
}
