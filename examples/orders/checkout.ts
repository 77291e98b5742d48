import { call, deadLetter, PermanentError, perRecord, retryLater, text, to, topic, topology } from 'rxactly';
import type { CallContext, Duration } from 'rxactly';
import { schemaRegistry } from 'rxactly/avro';
import { timeout } from 'rxjs';
import type { PaymentService } from './payment-service';
import { Order, OrderV1, Receipt } from './schemas';

/** Orders and receipts are keyed by customer. */
export function shop(name: string, registryHost: string, delays: Duration[] = ['10s', '1m', '10m']) {
  const registry = schemaRegistry({ host: registryHost, register: true });
  const oldOrders = topic(`${name}.orders`, { key: text(), value: registry.avro(OrderV1) });
  const orders = topic(`${name}.orders`, { key: text(), value: registry.avro(Order) });
  const receipts = topic(`${name}.receipts`, { key: text(), value: registry.avro(Receipt) });
  const deadLetters = `${name}.orders-dead`;

  const checkout = topology<{ payments: PaymentService }>(
    `${name}.checkout`,
    ({ from, deps }) => {
      const pay = async (order: Order, { idempotencyKey, signal, attempt }: CallContext) => {
        const result = await deps.payments.charge(order, { idempotencyKey, signal });
        if ('declined' in result) throw new PermanentError(`Declined: ${result.declined}.`);
        const { id, cents, currency } = order;
        return { order: id, charge: result.charge, cents, currency, attempts: attempt };
      };
      from(orders).pipe(perRecord(call(pay), timeout(5000), { name: 'pay' }), to(receipts));
    },
    { onError: retryLater({ name: 'retries', delays, then: deadLetter(deadLetters) }) },
  );
  return { oldOrders, orders, receipts, deadLetters, checkout };
}
