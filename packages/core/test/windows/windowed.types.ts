// Never run: the compiler checks it.
import { expectTypeOf } from 'vitest';
import {
  calendar,
  type Operator,
  session,
  type SessionUpdate,
  type Stream,
  to,
  type Topic,
  tumbling,
  type Windowed,
  windowed,
} from '../../src';

interface Payment {
  cents: number;
}
type Of<V> = Stream<string, V>;

declare const payments: Of<Payment>;
declare const latePayments: Topic<string, Payment>;
declare const forNumbers: Operator<string, number>;
const shared = { name: 'step', grace: 0, seed: 0 };
const add = (a: number, b: number) => a + b;

expectTypeOf(
  payments.pipe(
    windowed(tumbling('1m'), { ...shared, reduce: (sum, { cents }) => sum + cents, late: to(latePayments) }),
  ),
).toEqualTypeOf<Of<Windowed<number>>>();

expectTypeOf(
  payments.pipe(
    windowed(calendar('day', { timeZone: 'UTC' }), {
      ...shared,
      reduce: ({ count }, _, { key }) => ({ count: count + key.length }),
      seed: { count: 0 },
    }),
  ),
).toEqualTypeOf<Of<Windowed<{ count: number }>>>();

expectTypeOf(
  payments.pipe(
    windowed(session('1m'), { ...shared, reduce: (sum, { cents }) => sum + cents, merge: (a, b) => a + b }),
  ),
).toEqualTypeOf<Of<SessionUpdate<number>>>();

expectTypeOf(
  payments.pipe(
    windowed(session('1m'), { ...shared, reduce: (sum, { cents }) => sum + cents, merge: add, emit: 'final' }),
  ),
).toEqualTypeOf<Of<Windowed<number>>>();

// @ts-expect-error sessions need merge
payments.pipe(windowed(session('1m'), { ...shared, reduce: (sum: number) => sum }));
// @ts-expect-error the late pipe gets payments
payments.pipe(windowed(tumbling('1m'), { ...shared, reduce: (sum: number) => sum, late: forNumbers }));
