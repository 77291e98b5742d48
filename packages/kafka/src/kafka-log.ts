import type { Log } from '@rxactly/core/log/index';
import type { Logger } from '@rxactly/core/logger';
import type { KafkaConfig } from 'kafkajs';
import { Admin } from './admin';
import type { Compression } from './batches/compress';
import { Cluster } from './cluster/cluster';
import { Leaders } from './cluster/leaders';
import { Fetcher } from './fetch/fetcher';
import { KafkaGroup } from './group';
import { settingsOf } from './kafkajs/settings';
import { openProducer } from './producer/producer';

/** At the start, a broker that does not answer is more likely a wrong address than a passing fault. */
const CONNECT_PATIENCE_MS = 1000;

/** The log on a Kafka cluster. It opens no connection before its first call, and a bad config rejects that call. */
export function kafkaLog(config: KafkaConfig, logger: Logger, compression: Compression = 'none'): Log {
  let parts: { cluster: Cluster; leaders: Leaders; admin: Admin; fetcher: Fetcher } | undefined;
  let isClosed = false;
  const open = (): NonNullable<typeof parts> => {
    if (parts) return parts;
    const cluster = new Cluster(settingsOf(config, logger));
    if (isClosed) cluster.close();
    const leaders = new Leaders(cluster);
    return (parts = { cluster, leaders, admin: new Admin(cluster, leaders), fetcher: new Fetcher(cluster, leaders) });
  };
  return {
    async connect() {
      const { cluster } = open();
      const { clusterId, brokers } = await cluster.retrier.run(() => cluster.metadata([]), CONNECT_PATIENCE_MS);
      return { id: clusterId, brokers: brokers.length };
    },
    describeTopics: async (names) => open().admin.describeTopics(names),
    topicConfig: async (name) => open().admin.topicConfig(name),
    createTopic: async (spec) => open().admin.createTopic(spec),
    offsets: async (partitions, at) => open().admin.offsets(partitions, at),
    deleteRecords: async (positions) => open().admin.deleteRecords(positions),
    fetch: async (request) => open().fetcher.fetch(request),
    producer: async (id, timeoutMs) => openProducer(open().cluster, open().leaders, id, timeoutMs, compression),
    group: (groupId) => new KafkaGroup(open().cluster, groupId),
    async close() {
      isClosed = true;
      parts?.fetcher.close();
      parts?.cluster.close();
    },
  };
}
