import type { Chunk, ClusterInfo, FetchRequest, Log, LogGroup, LogProducer, OffsetQuery, Position } from '../log';
import type { TopicInfo, TopicPartition, TopicSpec } from '../log';
import type { Broker } from './broker';
import type { Connection } from './connection';
import { EmbeddedProducer } from './embedded-producer';

/** One client of an `EmbeddedCluster`. */
export class EmbeddedLog implements Log {
  constructor(
    private readonly broker: Broker,
    private readonly connection: Connection,
  ) {}

  connect(): Promise<ClusterInfo> {
    return this.connection.call('Metadata', () => ({ id: this.broker.id, brokers: 1 }));
  }

  describeTopics(names?: readonly string[]): Promise<TopicInfo[]> {
    return this.connection.call('Metadata', () => this.broker.topics.describe(names));
  }

  topicConfig(name: string): Promise<Record<string, string>> {
    return this.connection.call('DescribeConfigs', () => ({ ...this.broker.topics.get(name).config }));
  }

  createTopic(spec: TopicSpec): Promise<void> {
    return this.connection.call('CreateTopics', () => this.broker.topics.create(spec));
  }

  offsets(partitions: readonly TopicPartition[], at: OffsetQuery): Promise<number[]> {
    const { topics } = this.broker;
    return this.connection.call('ListOffsets', () => partitions.map((each) => topics.partition(each).offsetAt(at)));
  }

  deleteRecords(positions: readonly Position[]): Promise<void> {
    return this.connection.call('DeleteRecords', () => {
      for (const position of positions) this.broker.topics.partition(position).deleteBefore(position.offset);
    });
  }

  fetch(request: FetchRequest): Promise<Chunk> {
    const { topics, faults } = this.broker;
    return this.connection.call(
      'Fetch',
      (onAbandoned) => topics.fetch(request, onAbandoned, faults.fetchedBatches?.()),
      {
        signal: request.signal,
      },
    );
  }

  async producer(transactionalId: string, transactionTimeoutMs: number): Promise<LogProducer> {
    const { broker, connection } = this;
    const identity = await connection.call('InitProducerId', () =>
      broker.transactions.initProducer(transactionalId, transactionTimeoutMs),
    );
    return new EmbeddedProducer(broker, connection, identity);
  }

  group(groupId: string): LogGroup {
    const { connection } = this;
    const group = this.broker.group(groupId);
    return {
      async join(request) {
        const needsId = request.memberId === '' && request.instanceId === undefined;
        const memberId = needsId
          ? await connection.call('JoinGroup', () => group.invite(request.sessionTimeoutMs))
          : request.memberId;
        return connection.call('JoinGroup', () => group.join({ ...request, memberId }));
      },
      sync: (membership, assignments) => connection.call('SyncGroup', () => group.sync(membership, assignments)),
      heartbeat: (membership) => connection.call('Heartbeat', () => group.heartbeat(membership)),
      leave: (membership) => connection.call('LeaveGroup', () => group.leave(membership)),
      committedOffsets: (partitions) =>
        connection.call('OffsetFetch', (onAbandoned) => group.offsets.stable(partitions, onAbandoned)),
    };
  }

  async close(): Promise<void> {
    this.connection.end('closed');
  }

  /** Vanishes without a goodbye, as a killed process does: no call settles again. What was sent still arrives. */
  cut(): void {
    this.connection.end('cut');
  }
}
