import { isLogError, type Position, type TopicPartition } from '@rxactly/core/log/index';
import type { AclOperation } from '@rxactly/core/topology/acls';
import type { Cluster } from '../cluster/cluster';
import { Coordinator } from '../cluster/coordinator';
import { Leaders } from '../cluster/leaders';
import { decodeAssignment } from '../protocol/consumer-protocol';
import { check, checkPartitions, Code } from '../protocol/errors';
import { type Api, CreateTopics, DescribeConfigs, Metadata, NO_TOPIC_ID, OffsetFetch } from '../protocol/messages';
import { DescribeGroups, DescribeProducers, ListTransactions } from '../protocol/messages/operating';
import { controllerOf } from './delete-topic';

export interface TopicFacts {
  readonly name: string;
  /** A topic that the user may not describe is `hidden`, whether or not it exists. */
  readonly presence: 'present' | 'missing' | 'hidden';
  readonly partitions: readonly PartitionFacts[];
  /** What this user may do with it, if the broker says. */
  readonly allowed: readonly AclOperation[] | undefined;
}

export interface PartitionFacts {
  readonly partition: number;
  /** -1 if it has none. */
  readonly leaderId: number;
  readonly replicas: readonly number[];
  readonly inSync: readonly number[];
}

export interface GroupFacts {
  readonly state: string;
  /** The assignor, which is `rxactly` for ours. Empty while the group rebalances. */
  readonly protocol: string;
  readonly members: readonly { readonly name: string; readonly partitions: readonly TopicPartition[] }[];
  readonly allowed: readonly AclOperation[] | undefined;
}

const OPERATION_BITS: Record<AclOperation, number> = {
  Read: 3,
  Write: 4,
  Create: 5,
  Delete: 6,
  Describe: 8,
  DescribeConfigs: 10,
};
const OPERATIONS_UNTOLD = -(2 ** 31);
const TOPIC_DENIED = 29;
const TOPIC_RESOURCE = 2;
const SET_ON_TOPIC = 1;

/** Questions about a cluster that a running app never asks. None of them changes anything. */
export class Inspector {
  constructor(private readonly cluster: Cluster) {}

  /** One per name, in order. */
  topics(names: readonly string[]): Promise<TopicFacts[]> {
    const topics = [...new Set(names)].map((name) => ({ id: NO_TOPIC_ID, name }));
    const body = { topics, autoCreate: false, withClusterOperations: false, withTopicOperations: true };
    return this.cluster.retrier.run(async () => {
      const found = new Map((await this.cluster.askAny(Metadata, body)).topics.map((topic) => [topic.name, topic]));
      return names.map((name): TopicFacts => {
        const { code, partitions, operations } = found.get(name)!;
        if (code === TOPIC_DENIED) return { name, presence: 'hidden', partitions: [], allowed: undefined };
        const isMissing = code === Code.unknownTopicOrPartition;
        if (!isMissing) check(code, { action: `look up topic "${name}"`, topic: name });
        return {
          name,
          presence: isMissing ? 'missing' : 'present',
          partitions: partitions.toSorted((a, b) => a.partition - b.partition),
          allowed: operationsIn(operations),
        };
      });
    });
  }

  /** The settings that were given to the topic itself, and do not come from the brokers. */
  ownSettings(name: string): Promise<Record<string, string>> {
    const resources = [{ type: TOPIC_RESOURCE, name, keys: null }];
    return this.cluster.retrier.run(async () => {
      const body = { resources, withSynonyms: false, withDocumentation: false };
      const [{ code, message, configs }] = (await this.cluster.askAny(DescribeConfigs, body)).resources;
      check(code, { action: `read the settings of topic "${name}"`, needs: 'DescribeConfigs', topic: name }, message);
      const own = configs.filter(({ source, value }) => source === SET_ON_TOPIC && value !== null);
      return Object.fromEntries(own.map(({ name, value }) => [name, value!]));
    });
  }

  /** Also where the permission is on the whole cluster, which `allowed` does not show. */
  mayCreate(name: string): Promise<boolean> {
    const topics = [{ name, partitions: 1, replicas: 1, placement: [], configs: [] }];
    return this.cluster.retrier.run(async () => {
      const body = { topics, timeoutMs: this.cluster.brokerWaitMs, validateOnly: true };
      return (await controllerOf(this.cluster))
        .send(CreateTopics, body)
        .then(({ topics }) => topics[0].code !== TOPIC_DENIED);
    });
  }

  group(groupId: string): Promise<GroupFacts> {
    return new Coordinator(this.cluster, { groupId }).run(async (broker) => {
      const [group] = (await broker.send(DescribeGroups, { groups: [groupId], withOperations: true })).groups;
      check(group.code, { action: `describe group "${groupId}"`, groupId });
      const members = group.members.map(({ instanceId, clientId, host, assignment }) => ({
        name: instanceId ?? `${clientId}@${host.replace(/^\//, '')}`,
        partitions: group.protocolType === 'consumer' ? decodeAssignment(assignment).partitions : [],
      }));
      return { state: group.state, protocol: group.protocolName, members, allowed: operationsIn(group.operations) };
    });
  }

  /** The last committed ones. It does not wait for open transactions, since a busy app nearly always has one. */
  offsets(groupId: string, partitions: readonly TopicPartition[]): Promise<(number | undefined)[]> {
    const purpose = { action: `read the offsets of group "${groupId}"`, groupId };
    return new Coordinator(this.cluster, { groupId }).run(async (broker) => {
      const response = await broker.send(OffsetFetch, { groupId, partitions, requireStable: false });
      check(response.code, purpose);
      const answers = checkPartitions(partitions, response.partitions, purpose);
      return answers.map(({ offset }) => (offset < 0 ? undefined : offset));
    });
  }

  async speaks(api: Api): Promise<boolean> {
    await this.cluster.metadata([]);
    const answers = await Promise.allSettled(
      this.cluster.brokers.map((broker) =>
        broker.use('query', (connection) => Promise.resolve(connection.speaks(api))),
      ),
    );
    return answers.every((answer) => answer.status === 'rejected' || answer.value);
  }

  /** The transactional id whose open transaction begins here, if the brokers know it and this user may. */
  async holderOf({ topic, partition, offset }: Position): Promise<string | undefined> {
    if (!(await this.speaks(ListTransactions))) return undefined;
    try {
      const [{ producers }] = await new Leaders(this.cluster).each(
        [{ topic, partition }],
        { action: 'list producers', needs: 'Read' },
        async (broker, partitions) => (await broker.send(DescribeProducers, { partitions })).partitions,
      );
      const producerIds = producers.filter((one) => one.transactionStart === offset).map((one) => one.producerId);
      if (producerIds.length === 0) return undefined;
      const lists = await Promise.all(
        this.cluster.brokers.map((broker) => broker.send(ListTransactions, { states: ['Ongoing'], producerIds })),
      );
      return lists.flatMap(({ transactions }) => transactions)[0]?.transactionalId;
    } catch (error) {
      if (isLogError(error, 'denied', 'unavailable')) return undefined;
      throw error;
    }
  }
}

function operationsIn(bits: number): AclOperation[] | undefined {
  if (bits === OPERATIONS_UNTOLD) return undefined;
  return (Object.keys(OPERATION_BITS) as AclOperation[]).filter((name) => (bits >> OPERATION_BITS[name]) & 1);
}
