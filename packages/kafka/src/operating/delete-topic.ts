import type { Broker } from '../cluster/broker';
import type { Cluster } from '../cluster/cluster';
import { check, Code, TransientError } from '../protocol/errors';
import { DeleteTopics } from '../protocol/messages/operating';

/** Resolves once no broker that answers has the topic, so that it can be created again. */
export async function deleteTopic(cluster: Cluster, name: string): Promise<void> {
  const action = `delete topic "${name}"`;
  await cluster.retrier.run(async () => {
    const controller = await controllerOf(cluster);
    const [{ code, message }] = (
      await controller.send(DeleteTopics, { names: [name], timeoutMs: cluster.brokerWaitMs })
    ).topics;
    if (code !== Code.unknownTopicOrPartition) check(code, { action, needs: 'Delete', topic: name }, message);
  });
  await cluster.retrier.run(async () => {
    const views = await Promise.allSettled(cluster.brokers.map((broker) => cluster.metadata([name], broker)));
    if (views.some((view) => view.status === 'fulfilled' && view.value.topics[0].code !== Code.unknownTopicOrPartition))
      throw new TransientError('unavailable', `Topic "${name}" is still being deleted.`, { topic: name });
  });
}

export async function controllerOf(cluster: Cluster): Promise<Broker> {
  const controller = cluster.node((await cluster.metadata([])).controllerId);
  if (controller) return controller;
  throw new TransientError('unavailable', 'The Kafka cluster has no controller.');
}
