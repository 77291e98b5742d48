import { defineOperator } from '../operators/define-operator';
import type { Handle } from '../operators/on-each';
import type { KeyedRecord, StreamRecord } from '../records/stream-record';
import { type Change, RowStore } from '../tables/rows';
import { lookupOf, type View } from '../tables/view';
import { applyOperators } from '../topology/operator';
import { streamOf } from '../topology/stream';
import { isPreserved, LEFT, onSides, RIGHT, type Side, type TableJoin } from './sides';

type OnChange = Handle<KeyedRecord<unknown, Change<unknown>>, StreamRecord<unknown, Change<unknown>>>;

/** The result is stored, so that what it held before is known also when one record changes both sides. */
export function joinTables(left: View, right: View, { kind, type, joiner, state }: TableJoin): View {
  const store = new RowStore(state);
  const step = defineOperator<unknown, Change<unknown>>({
    kind,
    name: state.name,
    keyed: true,
    stores: [store.definition],
    reads: [left.rows.definition, right.rows.definition],
    others: [streamOf(right.changes)],
    create(context) {
      const joined = store.open(context);
      const onChange = (side: Side): OnChange => {
        const others = lookupOf(side === LEFT ? right : left, context);
        return (record, output) => {
          const other = others.get(record);
          const time = Math.max(record.timestamp, others.time);
          const [one, two] = side === LEFT ? [record.value.row, other] : [other, record.value.row];
          const isJoined = one === null ? two !== null && type === 'outer' : two !== null || isPreserved(type, LEFT);
          if (isJoined) output.next(joined.put(record, joiner(one, two, record), time));
          else if (other !== null || joined.has(record)) output.next(joined.put(record, null, time));
        };
      };
      return onSides(context, onChange(LEFT), onChange(RIGHT));
    },
  });
  return { changes: applyOperators(left.changes, [step]), rows: store };
}
