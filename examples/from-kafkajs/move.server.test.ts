import { sharedBrokers } from '@rxactly/testing/servers';
import { Kafka, logLevel } from 'kafkajs';
import { expect, onTestFinished } from 'vitest';
import { failureOf, type Scene, testOn } from '../../test/runtime/scene';
import { invoicing } from './after';
import { startConsumer } from './before';

const test = testOn(() => ({ brokers: sharedBrokers() }));

async function shop(scene: Scene) {
  await scene.create(3);
  const names = { group: scene.name, orders: scene.input, invoices: scene.output };
  let placed = 0;
  return {
    topology: invoicing(names),
    async consumer() {
      const stop = await startConsumer(new Kafka({ ...scene.kafka, logLevel: logLevel.NOTHING }), names);
      onTestFinished(stop);
      return stop;
    },
    async order(partition: number, count = 5) {
      const messages = Array.from({ length: count }, () => {
        const id = placed++;
        return { partition, key: `customer-${partition}`, value: JSON.stringify({ id, cents: 100 }) };
      });
      await scene.cluster.producer.send({ topic: scene.input, messages });
    },
    async untilEachInvoicedOnce(from = 0) {
      const ids = [...Array(placed).keys()].slice(from);
      await scene.untilDone(ids);
      expect(await scene.ids()).toEqual(ids);
    },
  };
}

test('the topology goes on where the consumer stopped, and the consumer where the topology did', async ({ scene }) => {
  const { topology, consumer, order, untilEachInvoicedOnce } = await shop(scene);
  // The third partition has no record yet, and so gets no offset.
  await Promise.all([order(0), order(1)]);
  const stopConsumer = await consumer();
  await untilEachInvoicedOnce();
  await stopConsumer();

  await Promise.all([order(0), order(1), order(2)]);
  const app = await scene.run(topology);
  await untilEachInvoicedOnce();
  await app.stop();

  await Promise.all([order(0), order(1), order(2)]);
  await consumer();
  await untilEachInvoicedOnce();
  for (const invoice of await scene.read()) expect(invoice).toMatchObject({ totalCents: 120 });
});

test('the topology refuses to run beside the consumer, which is not disturbed', async ({ scene }) => {
  const { topology, consumer, order, untilEachInvoicedOnce } = await shop(scene);
  await consumer();
  expect((await failureOf(await scene.run(topology))).message).toContain('another kind of consumer uses this group');
  await order(0);
  await untilEachInvoicedOnce();
});

test('startAt applies only to the partitions for which the group has no offset', async ({ scene }) => {
  const { topology, order, untilEachInvoicedOnce } = await shop(scene);
  await order(0);
  await order(1);
  await scene.admin.setOffsets({
    groupId: scene.name,
    topic: scene.input,
    partitions: [{ partition: 1, offset: '2' }],
  });
  await scene.run(topology, { startAt: 'latest' });
  await order(0);
  await untilEachInvoicedOnce(7);
});
