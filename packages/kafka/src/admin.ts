import {
  LogError,
  type OffsetQuery,
  type Position,
  type TopicInfo,
  type TopicPartition,
  type TopicSpec,
} from '@rxactly/core/log/index';
import type { Cluster } from './cluster/cluster';
import type { Leaders } from './cluster/leaders';
import { check, Code, ConnectionError, TransientError } from './protocol/errors';
import {
  CreateTopics,
  DeleteRecords,
  DescribeConfigs,
  ListOffsets,
  NOT_A_REPLICA,
  READ_COMMITTED,
  READ_UNCOMMITTED,
} from './protocol/messages';
import { distinct, indexByPartition, keyOf } from './protocol/partitions';

const TOPIC_RESOURCE = 2;
const CLUSTER_DEFAULT = -1;
/** What ListOffsets takes in place of a time. */
const [LATEST, EARLIEST] = [-1, -2];

/** Topics and their offsets. */
export class Admin {
  constructor(
    private readonly cluster: Cluster,
    private readonly leaders: Leaders,
  ) {}

  async describeTopics(names?: readonly string[]): Promise<TopicInfo[]> {
    const wanted = names && [...new Set(names)];
    const topics = await this.cluster.retrier.run(() => this.leaders.describe(wanted));
    if (!wanted) return topics.sort((a, b) => (a.name < b.name ? -1 : 1));
    const byName = new Map(topics.map((topic) => [topic.name, topic]));
    return wanted.flatMap((name) => byName.get(name) ?? []);
  }

  topicConfig(name: string): Promise<Record<string, string>> {
    const body = {
      resources: [{ type: TOPIC_RESOURCE, name, keys: null }],
      withSynonyms: false,
      withDocumentation: false,
    };
    return this.cluster.retrier.run(async () => {
      const [{ code, message, configs }] = (await this.cluster.askAny(DescribeConfigs, body)).resources;
      if (code === Code.unknownTopicOrPartition) {
        throw new TransientError('topic-changed', `Topic "${name}" does not exist.`, { code, topic: name });
      }
      check(code, { action: `read the settings of topic "${name}"`, needs: 'DescribeConfigs', topic: name }, message);
      return Object.fromEntries(configs.flatMap(({ name, value }) => (value === null ? [] : [[name, value]])));
    });
  }

  async createTopic(spec: TopicSpec): Promise<void> {
    const { name } = spec;
    const partitions = await this.cluster.retrier.run(async () => {
      // Looking first spares a user who may not create topics, where this one was made for them.
      const { topics, controllerId } = await this.cluster.metadata([name]);
      if (topics[0]?.code === Code.unknownTopicOrPartition) await this.create(spec, controllerId);
      return this.knownEverywhere(name);
    });
    await this.offsets(
      Array.from({ length: partitions }, (_, partition) => ({ topic: name, partition })),
      'end',
    );
  }

  async offsets(partitions: readonly TopicPartition[], at: OffsetQuery): Promise<number[]> {
    if (at === 'earliest') return this.listOffsets(partitions, EARLIEST, READ_UNCOMMITTED);
    if (at === 'end') return this.listOffsets(partitions, LATEST, READ_UNCOMMITTED);
    // Asked before the time is, or a record that arrived between the two would be passed over.
    const stable = await this.listOffsets(partitions, LATEST, READ_COMMITTED);
    if (at === 'stable') return stable;
    const found = await this.listOffsets(partitions, Math.max(0, Math.ceil(at.time)), READ_COMMITTED);
    return found.map((offset, index) => (offset < 0 ? stable[index] : offset));
  }

  async deleteRecords(positions: readonly Position[]): Promise<void> {
    // Kafka takes -1 to mean everything.
    const wanted = distinct(positions.filter(({ offset }) => offset > 0).sort((a, b) => a.offset - b.offset));
    await this.leaders.each(wanted, { action: 'delete records', needs: 'Delete' }, async (broker, partitions) => {
      return (await broker.send(DeleteRecords, { partitions, timeoutMs: this.cluster.brokerWaitMs })).partitions;
    });
  }

  private async create(
    { name, partitions, replicas = CLUSTER_DEFAULT, config = {} }: TopicSpec,
    controllerId: number,
  ): Promise<void> {
    const action = `create topic "${name}"`;
    if (!Number.isInteger(partitions) || partitions < 1) {
      throw new LogError('unusable', `Could not ${action}: it needs a whole number of partitions, at least 1.`, {
        topic: name,
      });
    }
    const controller = this.cluster.node(controllerId);
    if (!controller) throw new TransientError('unavailable', `Could not ${action}: the cluster has no controller.`);
    const configs = Object.entries(config).map(([name, value]) => ({ name, value }));
    const topics = [{ name, partitions, replicas, placement: [], configs }];
    const response = await controller.send(CreateTopics, {
      topics,
      timeoutMs: this.cluster.brokerWaitMs,
      validateOnly: false,
    });
    for (const { code, message } of response.topics) {
      if (code !== Code.topicExists) check(code, { action, needs: 'Create', topic: name }, message);
    }
  }

  /** Gives its number of partitions, once no broker that is up would call it missing. */
  private async knownEverywhere(name: string): Promise<number> {
    const answers = await Promise.all(
      this.cluster.brokers.map((broker) =>
        this.leaders.describe([name], broker).catch((error: unknown) => {
          if (error instanceof ConnectionError) return error;
          throw error;
        }),
      ),
    );
    const views = answers.filter((answer) => Array.isArray(answer));
    if (views.length === 0) throw answers[0];
    if (views.every(([topic]) => topic && topic.id === views[0][0].id)) return views[0][0].partitions;
    throw new TransientError('unavailable', `Topic "${name}" has not reached every broker.`, { topic: name });
  }

  private async listOffsets(asked: readonly TopicPartition[], timestamp: number, isolation: number): Promise<number[]> {
    const items = distinct(asked).map(({ topic, partition }) => ({ topic, partition, timestamp }));
    const answers = await this.leaders.each(
      items,
      { action: 'look up offsets', needs: 'Describe' },
      async (broker, partitions) => {
        return (await broker.send(ListOffsets, { replicaId: NOT_A_REPLICA, isolation, partitions })).partitions;
      },
    );
    const byPartition = indexByPartition(answers);
    return asked.map((one) => byPartition.get(keyOf(one))!.offset);
  }
}
