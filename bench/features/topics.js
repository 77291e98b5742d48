import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';

export const PARTITIONS = 4;

/** Creates and removes the benchmark's topics. */
export async function openTopics(kafka) {
  const admin = new kafkajs.Kafka({ ...kafka, logLevel: kafkajs.logLevel.NOTHING, connectionTimeout: 10_000 }).admin();
  await admin.connect();
  return {
    list: () => admin.listTopics(),
    async create(topic, { partitions = PARTITIONS, config } = {}) {
      // The records are dated in the past, and must not expire.
      const settings = Object.entries({ 'retention.ms': -1, ...config });
      const configEntries = settings.map(([name, value]) => ({ name, value: String(value) }));
      const topics = [{ topic, numPartitions: partitions, configEntries }];
      await admin.createTopics({ topics, waitForLeaders: false, timeout: 60_000 });
      while (!(await admin.listTopics()).includes(topic)) await sleep(5);
    },
    async removeAll(prefix) {
      const topics = (await admin.listTopics()).filter((name) => name.startsWith(prefix));
      if (topics.length > 0) await admin.deleteTopics({ topics, timeout: 60_000 });
    },
    close: () => admin.disconnect(),
  };
}
