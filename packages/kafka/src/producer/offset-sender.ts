import type { CommittedOffset, Membership, TopicPartition } from '@rxactly/core/log/index';
import type { ProducerEpoch } from '../batches/write-batch';
import type { Broker } from '../cluster/broker';
import type { Cluster } from '../cluster/cluster';
import { Coordinator } from '../cluster/coordinator';
import { KafkaGroup } from '../group';
import { check, checkPartitions, Code, type Purpose } from '../protocol/errors';
import { OffsetFetch, TxnOffsetCommit } from '../protocol/messages';
import { distinct } from '../protocol/partitions';
import { mayStillLand, StrayError } from './stray';

/** Brokers speak this from Kafka 4.0 on, which has a new group coordinator. */
const SIGN_OF_NEW_COORDINATOR = { ...TxnOffsetCommit, version: 5 };
/** The time given to an older coordinator for a marker whose effect cannot be observed. */
const MARKER_GRACE_MS = 100;

/** By log, across its producers: the memberships under which offsets went to an older coordinator and got no answer. */
const strayMemberships = new WeakMap<Cluster, Set<string>>();

/** Puts one producer's offsets into its transactions, at one group's coordinator. */
export class OffsetSender {
  private readonly coordinator: Coordinator;
  private readonly purpose: Purpose;
  private readonly strays: Set<string>;
  /** The transaction that the coordinator is known to have reached. */
  private current: object | undefined;
  /** What the coordinator took in that transaction. */
  private staged: readonly TopicPartition[] = [];

  constructor(
    private readonly cluster: Cluster,
    private readonly producer: ProducerEpoch & { readonly transactionalId: string },
    private readonly groupId: string,
  ) {
    const { transactionalId } = producer;
    this.strays = strayMemberships.get(cluster) ?? new Set();
    strayMemberships.set(cluster, this.strays);
    this.coordinator = new Coordinator(cluster, { groupId });
    this.purpose = { action: `commit offsets of group "${groupId}"`, needs: 'Read', groupId, transactionalId };
  }

  /** The group must have been added to the transaction. */
  send(transaction: object, membership: Membership, all: readonly CommittedOffset[]): Promise<void> {
    const { generation, memberId, instanceId = null } = membership;
    const offsets = distinct(all);
    const body = { ...this.producer, groupId: this.groupId, generation, memberId, instanceId, offsets };
    const identity = JSON.stringify([this.groupId, memberId, generation]);
    return this.coordinator.run(async (broker) => {
      const isOlder = !(await broker.use(TxnOffsetCommit.lane, async (connection) =>
        connection.speaks(SIGN_OF_NEW_COORDINATOR),
      ));
      if (this.strays.has(identity)) await this.retire(membership, identity);
      if (this.current !== transaction) {
        if (isOlder) await this.awaitLastMarker(broker);
        [this.current, this.staged] = [transaction, []];
      }
      try {
        checkPartitions(offsets, (await broker.send(TxnOffsetCommit, body)).partitions, this.purpose);
        this.staged = offsets;
      } catch (error) {
        if (!mayStillLand(error)) throw error;
        if (isOlder) this.strays.add(identity);
        // Offsets have no sequence number. A copy that landed after the commit would stay pending for good, on a broker
        // that does not check for an open transaction. So they are not sent again.
        throw new StrayError(error);
      }
    });
  }

  /**
   * When an older coordinator refuses late offsets for their epoch, it also forgets those that the next epoch has pending,
   * which then commit without their offsets. Offsets from a member that has left are refused before they can do that.
   */
  private async retire(membership: Membership, identity: string): Promise<void> {
    await new KafkaGroup(this.cluster, this.groupId).leave(membership);
    this.strays.delete(identity);
  }

  /**
   * An older coordinator applies a marker to its offsets some time after it has acknowledged it (KAFKA-17507). Offsets
   * sent in between would be committed or dropped with the transaction before.
   */
  private async awaitLastMarker(broker: Broker): Promise<void> {
    if (this.staged.length === 0) return this.cluster.retrier.sleep(MARKER_GRACE_MS);
    const body = { groupId: this.groupId, partitions: this.staged, requireStable: true };
    const { code, partitions } = await broker.send({ ...OffsetFetch, lane: TxnOffsetCommit.lane }, body);
    check(code, this.purpose);
    // A marker settles all of them at once. Any that are still pending then belong to a new owner's transaction.
    if (!partitions.some((one) => one.code === Code.none)) checkPartitions(this.staged, partitions, this.purpose);
  }
}
