import { randomUUID } from 'node:crypto';
import { Kafka, logLevel } from 'kafkajs';
import { bytes, resendDeadLetters, run, text, topic } from 'rxactly';
import { firstValueFrom, skip, take, tap, toArray } from 'rxjs';
import { shop } from './checkout';
import { FlakyPayments, type PaymentService } from './payment-service';

/** Runs six records through the checkout on topics of its own, which it deletes at the end. */
export async function demo(brokers: string[], registry: string, print: (line: string) => void): Promise<void> {
  const name = `rxactly-orders-${randomUUID().slice(0, 8)}`;
  const { orders, receipts, deadLetters } = shop(name, registry);
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  try {
    const topics = [orders.name, receipts.name, deadLetters].map((one) => ({ topic: one, numPartitions: 1 }));
    await admin.createTopics({ topics, waitForLeaders: false });
    await play(shop(name, registry, [300, 600]), brokers, print);
  } finally {
    await admin.deleteTopics({ topics: (await admin.listTopics()).filter((one) => one.startsWith(name)) });
    await admin.disconnect();
  }
}

async function play(
  { oldOrders, orders, receipts, deadLetters, checkout }: ReturnType<typeof shop>,
  brokers: string[],
  print: (line: string) => void,
): Promise<void> {
  const flaky = new FlakyPayments();
  let isBankBack = false;
  const payments: PaymentService = {
    charge: (order, options) =>
      flaky.charge(isBankBack && order.card === 'bank-is-down' ? { ...order, card: 'good' } : order, options),
  };
  const app = await run(checkout, { kafka: { brokers }, deps: { payments } });
  const raw = (name: string) => topic(name, { key: text(), value: bytes() });
  const showReceipts = (first: number, count: number) =>
    firstValueFrom(
      app.observe(receipts, { startAt: 'earliest' }).pipe(
        skip(first),
        take(count),
        tap(({ value }) => print(`paid ${value.order}: ${value.cents} ${value.currency}, attempt ${value.attempts}`)),
        toArray(),
      ),
    );
  try {
    await app.send(oldOrders, [
      { key: 'customer-a', value: { id: 'a1', card: 'answer-is-lost', cents: 1000 } },
      { key: 'customer-b', value: { id: 'b1', card: 'good', cents: 2000 } },
    ]);
    await app.send(raw(orders.name), { key: 'customer-c', value: Buffer.from('not Avro') });
    await app.send(orders, [
      { key: 'customer-a', value: { id: 'a2', card: 'good', cents: 5_000_000_000n, currency: 'JPY' } },
      { key: 'customer-d', value: { id: 'd1', card: 'expired', cents: 400n, currency: 'USD' } },
      { key: 'customer-e', value: { id: 'e1', card: 'bank-is-down', cents: 500n, currency: 'USD' } },
    ]);
    await showReceipts(0, 3);
    const letters = await firstValueFrom(
      app.observe(raw(deadLetters), { startAt: 'earliest' }).pipe(take(3), toArray()),
    );
    for (const { key, headers } of letters)
      print(`dead ${key}, attempt ${headers.get('rxactly.attempts')}: ${headers.get('rxactly.error')}`);

    isBankBack = true;
    const { sent } = await resendDeadLetters(deadLetters, { kafka: { brokers } });
    print(`The bank is back, and ${sent} dead letters were sent back.`);
    await showReceipts(3, 1);
    print(
      `Charged: ${[...flaky.charges.values()]
        .map(({ order }) => order)
        .sort()
        .join(', ')}`,
    );
  } finally {
    await app.stop();
  }
}
