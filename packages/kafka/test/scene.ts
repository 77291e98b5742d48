import type { Log, Membership, TopicPartition, TopicSpec } from '@rxactly/core/log/index';
import { batchesOf, rawRecordsOf } from '@rxactly/core/records/raw-record';
import { Kafka, logLevel } from 'kafkajs';
import { randomUUID } from 'node:crypto';
import { expect, onTestFinished } from 'vitest';
import { type KafkaConfig, kafkaLog } from '../src';

export const quiet = { warn: () => {}, error: () => {} };

/** Closed when the test ends. */
export function openLog(config: KafkaConfig) {
  const log = kafkaLog(config, quiet);
  onTestFinished(() => log.close());
  return log;
}

export async function openAdmin(brokers: string[]) {
  const admin = new Kafka({ brokers, logLevel: logLevel.NOTHING }).admin();
  await admin.connect();
  onTestFinished(() => admin.disconnect());
  return admin;
}

/** A promise, and the function that resolves it. */
export function gate() {
  let open!: () => void;
  return { opened: new Promise<void>((resolve) => (open = resolve)), open };
}

export const joining = (memberId = '') => ({
  memberId,
  sessionTimeoutMs: 60_000,
  rebalanceTimeoutMs: 60_000,
  subscription: { topics: [], owned: [], userData: Buffer.alloc(0) },
});

export async function soleMember(log: Log, groupId: string): Promise<Membership> {
  const group = log.group(groupId);
  const { membership } = await group.join(joining());
  await group.sync(membership);
  return membership;
}

/** A new topic. Its name also serves as a group's and as a transactional id. */
export async function sceneOn(log: Log, spec: Partial<TopicSpec> = {}) {
  const name = spec.name ?? randomUUID();
  await log.createTopic({ partitions: 1, ...spec, name });
  const [{ id: topicId }] = await log.describeTopics([name]);
  const first: TopicPartition = { topic: name, partition: 0 };
  return {
    log,
    name,
    topicId,
    first,
    producer: () => log.producer(name, 60_000),
    records: (values: string[], partition = 0) =>
      batchesOf(
        { topic: name, partition },
        values.map((value) => ({ value: Buffer.from(value), timestamp: Date.now() })),
      ),
    offsets: (offset: number) => [{ ...first, offset, leaderEpoch: -1, metadata: '' }],
    /** All committed values, once no transaction is open. */
    async committed(partition = 0) {
      const place = { topic: name, partition };
      const [end] = await log.offsets([place], 'end');
      await expect
        .poll(async () => (await log.offsets([place], 'stable'))[0], { timeout: 30_000 })
        .toBeGreaterThanOrEqual(end);
      const values: string[] = [];
      for (let offset = 0, leaderEpoch = -1; offset < end;) {
        const chunk = await log.fetch({ ...place, topicId, offset, leaderEpoch, wait: false });
        for (const { value } of rawRecordsOf(chunk, offset)) values.push(String(value));
        ({ nextOffset: offset, leaderEpoch } = chunk);
      }
      return values;
    },
  };
}
