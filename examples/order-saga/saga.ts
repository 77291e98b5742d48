import { json, merge, process, store, text, to, topic, topology } from 'rxactly';

export interface Order {
  readonly type: 'order';
  readonly cents: number;
}

export interface Payment {
  readonly type: 'payment';
  readonly id: string;
  readonly cents: number;
}

export type Command =
  | { readonly type: 'reserve-stock' | 'release-stock' | 'ship' }
  | { readonly type: 'refund'; readonly payment: string; readonly cents: number };

export interface Saga {
  /** A payment can overtake its order, since they come through different topics. */
  readonly status: 'awaiting-order' | 'awaiting-payment' | 'shipped' | 'cancelled';
  readonly cents?: number;
  /** Those that wait for their order. */
  readonly early: Payment[];
  readonly seenPayments: string[];
}

// All three are keyed by the order's id.
export const orders = topic('orders', { key: text(), value: json<Order>() });
export const payments = topic('payments', { key: text(), value: json<Payment>() });
export const commands = topic('commands', { key: text(), value: json<Command>() });

type Outcome = readonly [Saga, ...Command[]];

const NEW: Saga = { status: 'awaiting-order', early: [], seenPayments: [] };

export const orderSaga = topology('order-saga', ({ from }) => {
  merge(from(orders), from(payments)).pipe(
    process({
      store: store<Saga>({ name: 'sagas' }),
      onRecord(event, { state, timers }) {
        const before = state.get() ?? NEW;
        const [saga, ...todo] = event.type === 'order' ? onOrder(before, event) : onPayment(before, event);
        state.set(saga);
        if (saga.status === 'shipped') timers.cancel('timeout');
        else if (saga.status !== before.status || saga.early.length > before.early.length)
          timers.after('timeout', '15m');
        return todo;
      },
      onTimer(_timer, { state }) {
        const [saga, ...todo] = onTimeout(state.get()!);
        state.set(saga);
        return todo;
      },
    }),
    to(commands),
  );
});

function onOrder(saga: Saga, { cents }: Order): Outcome {
  if (saga.status !== 'awaiting-order') return [saga]; // a repeat
  return saga.early.reduce<Outcome>(
    ([before, ...todo], payment) => {
      const [after, ...more] = settle(before, payment);
      return [after, ...todo, ...more];
    },
    [{ ...saga, status: 'awaiting-payment', cents, early: [] }, { type: 'reserve-stock' }],
  );
}

function onPayment(before: Saga, payment: Payment): Outcome {
  if (before.seenPayments.includes(payment.id)) return [before];
  const saga = { ...before, seenPayments: [...before.seenPayments, payment.id] };
  return saga.status === 'awaiting-order' ? [{ ...saga, early: [...saga.early, payment] }] : settle(saga, payment);
}

function settle(saga: Saga, payment: Payment): Outcome {
  const isWanted = saga.status === 'awaiting-payment' && payment.cents === saga.cents;
  return isWanted ? [{ ...saga, status: 'shipped' }, { type: 'ship' }] : [saga, refund(payment)];
}

function onTimeout(saga: Saga): Outcome {
  if (saga.status === 'awaiting-order') return [{ ...saga, early: [] }, ...saga.early.map(refund)];
  return [{ ...saga, status: 'cancelled' }, { type: 'release-stock' }];
}

function refund({ id, cents }: Payment): Command {
  return { type: 'refund', payment: id, cents };
}
