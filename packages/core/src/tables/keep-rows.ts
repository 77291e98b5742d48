import { defineOperator } from '../operators/define-operator';
import { onEach } from '../operators/on-each';
import type { StateOptions } from '../operators/state-options';
import type { KeyedRecord } from '../records/stream-record';
import { applyOperators } from '../topology/operator';
import type { Flow } from '../topology/stream';
import { type Change, RowStore } from './rows';
import type { View } from './view';

/** Gives a key's next row from its present one. Either may be `null`. */
export type Update<V> = (row: unknown, record: KeyedRecord<unknown, V>) => unknown;

/** A table of each key's last value, or of what `update` makes of them all. Such a row has its records' latest time. */
export function keepRows<V>(flow: Flow, options: StateOptions<unknown>, update?: Update<V>): View {
  const store = new RowStore(options);
  const step = defineOperator<unknown, V, unknown, Change<unknown>>({
    kind: 'table',
    name: options.name,
    keyed: true,
    stores: [store.definition],
    create(context) {
      const rows = store.open(context);
      if (!update) return onEach((record, output) => output.next(rows.put(record, record.value)));
      return onEach((record, output) => {
        const row = rows.get(record);
        const time = Math.max(rows.time, record.timestamp);
        output.next(rows.put(record, update(row, record), time));
      });
    },
  });
  return { changes: applyOperators(flow, [step]), rows: store };
}
