import { type Kafka, Partitioners } from 'kafkajs';
import { invoiceFor, type Names, type Order } from './invoice';

/** The consumer as it was. A crash between the send and the next offset commit writes an invoice twice. */
export async function startConsumer(kafka: Kafka, names: Names): Promise<() => Promise<void>> {
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  const consumer = kafka.consumer({ groupId: names.group, maxWaitTimeInMs: 200 });
  await Promise.all([producer.connect(), consumer.connect()]);
  await consumer.subscribe({ topic: names.orders, fromBeginning: true });
  await consumer.run({
    async eachMessage({ message }) {
      const order = JSON.parse(String(message.value)) as Order;
      if (order.cents === 0) return;
      const invoice = await invoiceFor(order);
      await producer.send({ topic: names.invoices, messages: [{ key: message.key, value: JSON.stringify(invoice) }] });
    },
  });
  return async () => {
    // This commits the offsets of all that was handled, and leaves the group.
    await consumer.disconnect();
    await producer.disconnect();
  };
}
