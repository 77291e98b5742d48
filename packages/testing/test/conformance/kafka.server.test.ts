import { defaultLogger } from '@rxactly/core/logger';
import { kafkaLog } from '@rxactly/kafka';
import { Kafka, logLevel } from 'kafkajs';
import { afterAll, beforeAll } from 'vitest';
import { sharedBrokers } from '../../src/servers';
import { conformsToLog } from './suite';

const brokers = sharedBrokers();
const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin();
beforeAll(() => admin.connect());
afterAll(() => admin.disconnect());

conformsToLog({
  client: () => kafkaLog({ brokers }, defaultLogger),
  deleteTopic: (name) => admin.deleteTopics({ topics: [name] }),
  addPartitions: (topic, count) => admin.createPartitions({ topicPartitions: [{ topic, count }] }),
});
