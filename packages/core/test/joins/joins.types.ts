// Never run: durable-types.test.ts has the compiler check it.
import { expectTypeOf } from 'vitest';
import * as rx from '../../src';

interface Order {
  customer: number;
  cents: number;
}
type Of<V> = rx.Stream<string, V>;

declare const { from, table, globalTable }: rx.Builder;
declare const orders: rx.Topic<string, Order | null>;
declare const notes: rx.Topic<string, string>;
declare const customers: rx.Topic<number, { name: string }>;
const name = 'step';
const window = { name, within: '1m', grace: 0 } as const;

const rows = table(orders, { name });
const people = table(customers, { name });
const texts = table(from(notes), { name });
expectTypeOf(rows).toEqualTypeOf<rx.Table<string, Order>>();
expectTypeOf(rows.map(({ cents }) => cents || null).toStream()).toEqualTypeOf<Of<number | null>>();
const lengths = table(from(notes), { name, seed: 0, reduce: (sum, note) => sum + note.length });
expectTypeOf(lengths).toEqualTypeOf<rx.Table<string, number>>();

const regrouped = rows.regroup({
  name,
  key: rx.int32(),
  by: ({ customer }) => customer,
  seed: 0,
  add: (sum, { cents }) => sum + cents,
  subtract: (sum, { cents }) => sum - cents || null,
});
expectTypeOf(regrouped).toEqualTypeOf<rx.Table<number, number>>();

const named = rows.leftJoin(people, (_, person) => [person?.name], { name, on: ({ customer }) => customer });
expectTypeOf(named).toEqualTypeOf<rx.Table<string, (string | undefined)[]>>();
expectTypeOf(rows.join(texts, ({ cents }, note) => cents + note, { name })).toEqualTypeOf<rx.Table<string, string>>();

expectTypeOf(from(orders).pipe(rx.join(texts, ({ cents }, note) => cents + note))).toEqualTypeOf<Of<string>>();
expectTypeOf(from(orders).pipe(rx.leftJoin(texts, (_, note) => note))).toEqualTypeOf<Of<string | null>>();
const lookedUp = from(orders).pipe(
  rx.join(globalTable(customers), (_, person) => person.name, { on: (order) => order.customer }),
);
expectTypeOf(lookedUp).toEqualTypeOf<Of<string>>();
expectTypeOf(from(orders).pipe(rx.join(from(notes), ({ cents }, note) => cents + note, window))).toEqualTypeOf<
  Of<string>
>();
expectTypeOf(from(notes).pipe(rx.outerJoin(from(notes), (note) => note, window))).toEqualTypeOf<Of<string | null>>();

// @ts-expect-error The keys are of different types.
from(orders).pipe(rx.join(people, (order) => order));
// @ts-expect-error The keys are of different types.
rows.join(people, (order) => order, { name });
// @ts-expect-error The foreign key is of the wrong type.
rows.join(people, (order) => order, { name, on: () => 'text' });
// @ts-expect-error A change may be a deletion.
texts.toStream().pipe(rx.to(notes));
