import { describe } from 'vitest';
import { groupsBehave } from './groups';
import { offsetsBehave } from './offsets';
import type { Cluster } from './scene';
import { topicsBehave } from './topics';
import { transactionsBehave } from './transactions';

/** What every `Log` has to do. Where Kafka and the embedded log differ, Kafka is right. */
export function conformsToLog(cluster: Cluster) {
  describe.concurrent('topics', () => topicsBehave(cluster));
  describe.concurrent('transactions', () => transactionsBehave(cluster));
  describe.concurrent('groups', () => groupsBehave(cluster));
  describe.concurrent('offsets', () => offsetsBehave(cluster));
}
