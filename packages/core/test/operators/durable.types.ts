// Never run: durable-types.test.ts has the compiler check it.
import { expectTypeOf } from 'vitest';
import * as rx from '../../src';

interface Payment {
  id: string;
  cents: number;
  type: 'pay' | 'refund';
}
type Of<V> = rx.Stream<string, V>;

declare const payments: Of<Payment>;
declare const numbers: rx.Topic<string, number>;
declare const rejected: rx.Topic<string, rx.IllegalTransition<'unpaid' | 'paid', Payment>>;
const name = 'step';
const totals = rx.store<number>({ name });

expectTypeOf(payments.pipe(rx.scan((sum, { cents }) => sum + cents, 0, { name }))).toEqualTypeOf<Of<number>>();
expectTypeOf(payments.pipe(rx.count(({ cents }) => cents > 0, { name }))).toEqualTypeOf<Of<number>>();
expectTypeOf(payments.pipe(rx.pairwise({ name }))).toEqualTypeOf<Of<[Payment, Payment]>>();
expectTypeOf(payments.pipe(rx.bufferCount(2, { name }))).toEqualTypeOf<Of<Payment[]>>();
expectTypeOf(payments.pipe(rx.bufferTime('1s', null, 9, { name }))).toEqualTypeOf<Of<Payment[]>>();

const unchanged = payments.pipe(
  rx.dedupe({ name, id: ({ id }) => id, within: '1d' }),
  rx.dropStale({ name, by: ({ cents }) => cents }),
  rx.distinctUntilChanged({ name }),
  rx.distinctUntilChanged((one, other) => one.cents === other.cents, { name }),
  rx.distinctUntilChanged(undefined, ({ type }) => type, { name }),
  rx.debounceTime('1s', { name }),
  rx.throttleTime('1s', { name, trailing: true }),
  rx.delay('1s', { name }),
);
expectTypeOf(unchanged).toEqualTypeOf<Of<Payment>>();

const transitions = payments.pipe(
  rx.stateMachine({
    name,
    initial: 'unpaid',
    transitions: { unpaid: { pay: 'paid' }, paid: {} },
    event: ({ type }) => type,
    illegal: rx.to(rejected),
  }),
);
expectTypeOf(transitions).toEqualTypeOf<Of<rx.Transition<'unpaid' | 'paid', Payment>>>();

const processed = payments.pipe(
  rx.process({
    store: totals,
    async onRecord({ cents }, { key, state }) {
      expectTypeOf(key).toEqualTypeOf<string>();
      expectTypeOf(state.at('day', 1).get()).toEqualTypeOf<number | undefined>();
      // @ts-expect-error the store holds numbers
      state.set('text');
      if (cents > 0) return [cents];
    },
    onTimer: ({ id }) => [String(id)],
  }),
);
expectTypeOf(processed).toEqualTypeOf<Of<number | string>>();
expectTypeOf(payments.pipe(rx.process({ store: totals, onRecord() {} }))).toEqualTypeOf<Of<never>>();

// @ts-expect-error state needs a name
payments.pipe(rx.scan((sum) => sum, 0));
// @ts-expect-error the reducer must return the accumulator's type
payments.pipe(rx.scan((_sum, { id }) => id, 0, { name }));
// @ts-expect-error so must migrate
payments.pipe(rx.scan((sum) => sum + 1, 0, { name, version: 2, migrate: () => 'text' }));
// @ts-expect-error an id must not be optional
payments.pipe(rx.dedupe({ name, id: ({ id }) => id || undefined, within: '1d' }));
// @ts-expect-error text is no version
payments.pipe(rx.dropStale({ name, by: ({ id }) => id }));
// @ts-expect-error not a duration
payments.pipe(rx.delay('soon', { name }));
// @ts-expect-error arrays do not fit a topic of numbers
payments.pipe(rx.bufferCount(2, { name }), rx.to(numbers));
// @ts-expect-error outputs come as an array
payments.pipe(rx.process({ store: totals, onRecord: ({ cents }) => cents }));

const machine = { name, initial: 'unpaid', event: ({ type }: Payment) => type } as const;
// @ts-expect-error a misspelt state
payments.pipe(rx.stateMachine({ ...machine, transitions: { unpaid: { pay: 'piad' } }, illegal: rx.to(rejected) }));
// @ts-expect-error illegal records do not fit a topic of numbers
payments.pipe(rx.stateMachine({ ...machine, transitions: { unpaid: {} }, illegal: rx.to(numbers) }));
