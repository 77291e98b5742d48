import type { ClusterInfo, Log } from '@rxactly/core/log/index';
import type { Logger } from '@rxactly/core/logger';
import type { KafkaConfig } from 'kafkajs';
import { Cluster } from '../cluster/cluster';
import { kafkaLog } from '../kafka-log';
import { settingsOf } from '../kafkajs/settings';
import { TxnOffsetCommit } from '../protocol/messages';
import { deleteTopic } from './delete-topic';
import { type HeldGroup, holdingGroup } from './hold-group';
import { Inspector } from './inspector';

/** A cluster as the command line sees it: the log that apps use, and what only their operators need. */
export interface OperatedCluster extends ClusterInfo {
  readonly log: Log;
  readonly inspect: Inspector;
  /** Whether a broker is older than Kafka 4.0, which brought a new group coordinator. */
  hasOlderCoordinator(): Promise<boolean>;
  deleteTopic(name: string): Promise<void>;
  holdingGroup<T>(groupId: string, work: (held: HeldGroup) => Promise<T>): Promise<T>;
}

/** Connects, does the work, and leaves nothing open. */
export async function operating<T>(
  config: KafkaConfig,
  logger: Logger,
  work: (cluster: OperatedCluster) => Promise<T>,
): Promise<T> {
  const cluster = new Cluster(settingsOf(config, logger));
  const log = kafkaLog(config, logger);
  const inspect = new Inspector(cluster);
  try {
    return await work({
      ...(await log.connect()),
      log,
      inspect,
      hasOlderCoordinator: async () => !(await inspect.speaks({ ...TxnOffsetCommit, version: 5 })),
      deleteTopic: (name) => deleteTopic(cluster, name),
      holdingGroup: (groupId, job) => holdingGroup(cluster, groupId, job),
    });
  } finally {
    cluster.close();
    await log.close();
  }
}
