import { randomUUID } from 'node:crypto';
import { Kafka, logLevel, Partitioners } from 'kafkajs';
import { beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { ApiKey, sharedBrokers, startKafka, type TestKafka } from '../../src/servers';

const client = (brokers: string[], retries = 8) =>
  new Kafka({ brokers, logLevel: logLevel.NOTHING, retry: { retries } });

async function connectAdmin(brokers: string[]) {
  const admin = client(brokers).admin();
  await admin.connect();
  onTestFinished(() => admin.disconnect());
  return admin;
}

test('the shared broker answers', async () => {
  const admin = await connectAdmin(sharedBrokers());
  expect((await admin.describeCluster()).brokers).not.toHaveLength(0);
});

describe('a broker behind the fault proxy', () => {
  let kafka: TestKafka;
  beforeAll(async () => {
    kafka = await startKafka({ proxied: true, settings: { 'num.partitions': 1, 'log.retention.hours': 77 } });
    return () => kafka.stop();
  });

  async function newTopic() {
    const topic = randomUUID();
    const admin = await connectAdmin(kafka.directBrokers);
    await admin.createTopics({ topics: [{ topic }], waitForLeaders: false });
    const count = async () => Number((await admin.fetchTopicOffsets(topic))[0].high);
    await expect.poll(count, { timeout: 30_000 }).toBe(0);
    const producer = client(kafka.brokers, 0).producer({ createPartitioner: Partitioners.DefaultPartitioner });
    await producer.connect();
    onTestFinished(() => producer.disconnect());
    return { topic, count, send: (value = 'x') => producer.send({ topic, messages: [{ value }] }) };
  }

  test('takes extra settings', async () => {
    const admin = await connectAdmin(kafka.brokers);
    const resources = [{ type: 4, name: '0', configNames: ['log.retention.hours'] }];
    const described = await admin.describeConfigs({ includeSynonyms: false, resources });
    expect(described.resources[0].configEntries[0].configValue).toBe('77');
  });

  test('gets requests that span many TCP segments', async () => {
    const { send, count } = await newTopic();
    await send('x'.repeat(900_000));
    expect(await count()).toBe(1);
  });

  test.each([
    ['drop-request', 0],
    ['lose-reply', 1],
  ] as const)('after %s, the client fails and the topic holds %i', async (how, records) => {
    const { send, count } = await newTopic();
    const cut = kafka.proxy.cutNext(ApiKey.Produce, how);
    await expect(send()).rejects.toThrow();
    await cut.settled;
    expect(await count()).toBe(records);
  });

  test('gets a late request after its client has failed', async () => {
    const { send, count } = await newTopic();
    let deliver!: () => void;
    const cut = kafka.proxy.cutNext(ApiKey.Produce, { deliverAfter: new Promise<void>((go) => (deliver = go)) });
    await expect(send()).rejects.toThrow();
    expect(await count()).toBe(0);
    deliver();
    await cut.settled;
    expect(await count()).toBe(1);
  });

  test("keeps what Kafka's console producer wrote across a kill", async () => {
    const { topic, count } = await newTopic();
    const args = ['--bootstrap-server', kafka.directBrokers[0], '--topic', topic];
    await kafka.runJava('org.apache.kafka.tools.ConsoleProducer', args, 'a\nb\n');
    await kafka.kill(0);
    await expect(client(kafka.brokers, 0).admin().connect()).rejects.toThrow();
    await kafka.restart(0);
    await expect.poll(count, { timeout: 30_000 }).toBe(2);
  });
});

test('a broker that cannot start says why', async () => {
  await expect(startKafka({ settings: { 'num.partitions': 'many' } })).rejects.toThrow(/num\.partitions/);
});
