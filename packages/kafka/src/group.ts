import type {
  CommittedOffset,
  Joined,
  JoinRequest,
  LogGroup,
  MemberAssignment,
  Membership,
  TopicPartition,
} from '@rxactly/core/log/index';
import type { Broker } from './cluster/broker';
import type { Cluster } from './cluster/cluster';
import { Coordinator } from './cluster/coordinator';
import {
  decodeAssignment,
  decodeSubscription,
  encodeAssignment,
  encodeSubscription,
} from './protocol/consumer-protocol';
import { check, checkPartitions, Code, type Purpose } from './protocol/errors';
import { Heartbeat, JoinGroup, LeaveGroup, OffsetFetch, SyncGroup } from './protocol/messages';
import { distinct } from './protocol/partitions';

const PROTOCOL = { protocolType: 'consumer', protocolName: 'rxactly' };
/** Well inside a session, so that a heartbeat lost on a dead connection can be repeated on a new one in time. */
const HEARTBEAT_TIMEOUT_MS = 3000;
/** A join that failed after this long was waiting for the other members, so its time for retries starts anew. */
const LONG_JOIN_MS = 5000;

export class KafkaGroup implements LogGroup {
  private readonly coordinator: Coordinator;
  private rebalanceTimeoutMs = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly groupId: string,
  ) {
    this.coordinator = new Coordinator(cluster, { groupId });
  }

  async join(request: JoinRequest): Promise<Joined> {
    const { sessionTimeoutMs, rebalanceTimeoutMs, instanceId } = request;
    this.rebalanceTimeoutMs = rebalanceTimeoutMs;
    const body = {
      groupId: this.groupId,
      sessionTimeoutMs,
      rebalanceTimeoutMs,
      // Kept across retries: the group would wait a whole session for an id that it gave out and nobody used.
      memberId: request.memberId,
      instanceId: instanceId ?? null,
      protocolType: PROTOCOL.protocolType,
      protocols: [{ name: PROTOCOL.protocolName, subscription: encodeSubscription(request.subscription) }],
    };
    const { code, memberId, generation, leaderId, members } = await this.awaitOthers(async (broker, timeoutMs) => {
      let joined = await broker.send(JoinGroup, body, timeoutMs);
      if (joined.code === Code.memberIdRequired) {
        body.memberId = joined.memberId;
        joined = await broker.send(JoinGroup, body, timeoutMs);
      }
      if (joined.code !== Code.rebalancing) check(joined.code, this.purpose('join'));
      return joined;
    });
    if (code === Code.rebalancing) return this.join({ ...request, memberId: body.memberId });
    const membership = instanceId === undefined ? { memberId, generation } : { memberId, generation, instanceId };
    if (leaderId !== memberId) return { membership };
    return {
      membership,
      subscriptions: new Map(members.map((one) => [one.memberId, decodeSubscription(one.subscription)])),
    };
  }

  sync(
    membership: Membership,
    assignments: ReadonlyMap<string, MemberAssignment> = new Map(),
  ): Promise<MemberAssignment> {
    const body = {
      ...this.identify(membership),
      ...PROTOCOL,
      assignments: Array.from(assignments, ([memberId, one]) => ({ memberId, assignment: encodeAssignment(one) })),
    };
    return this.awaitOthers(async (broker, timeoutMs) => {
      const { code, assignment } = await broker.send(SyncGroup, body, timeoutMs);
      check(code, this.purpose('get an assignment from'));
      return decodeAssignment(assignment);
    });
  }

  heartbeat(membership: Membership): Promise<void> {
    const { requestTimeout } = this.cluster.settings;
    const timeoutMs = requestTimeout === Infinity ? Infinity : Math.min(requestTimeout, HEARTBEAT_TIMEOUT_MS);
    return this.coordinator.run(async (broker) => {
      const { code } = await broker.send(Heartbeat, this.identify(membership), timeoutMs);
      check(code, this.purpose('stay in'));
    });
  }

  leave(membership: Membership): Promise<void> {
    return this.coordinator.run(async (broker) => {
      const left = await broker.send(LeaveGroup, { groupId: this.groupId, members: [this.identify(membership)] });
      for (const { code } of [left, ...left.members])
        if (code !== Code.unknownMember) check(code, this.purpose('leave'));
    });
  }

  async committedOffsets(partitions: readonly TopicPartition[]): Promise<(CommittedOffset | undefined)[]> {
    if (partitions.length === 0) return [];
    const purpose = this.purpose('read the offsets of');
    const body = { groupId: this.groupId, partitions: distinct(partitions), requireStable: true };
    return this.coordinator.run(async (broker) => {
      const response = await broker.send(OffsetFetch, body);
      check(response.code, purpose);
      return checkPartitions(partitions, response.partitions, purpose).map(
        ({ topic, partition, offset, leaderEpoch, metadata }) =>
          offset < 0 ? undefined : { topic, partition, offset, leaderEpoch, metadata },
      );
    });
  }

  private async awaitOthers<T>(attempt: (broker: Broker, timeoutMs: number) => Promise<T>): Promise<T> {
    const { retrier, settings } = this.cluster;
    for (let pause = retrier.begin(); ;) {
      let waitedMs = 0;
      try {
        return await this.coordinator.once((broker) => {
          const start = performance.now();
          const waiting = attempt(broker, this.rebalanceTimeoutMs + settings.requestTimeout);
          return waiting.finally(() => (waitedMs = performance.now() - start));
        });
      } catch (error) {
        if (waitedMs > LONG_JOIN_MS && waitedMs < this.rebalanceTimeoutMs) pause = retrier.begin();
        await pause(error);
      }
    }
  }

  private identify({
    memberId,
    generation,
    instanceId,
  }: Membership): Omit<Membership, 'instanceId'> & { groupId: string; instanceId: string | null } {
    return { groupId: this.groupId, memberId, generation, instanceId: instanceId ?? null };
  }

  private purpose(verb: string): Purpose {
    return { action: `${verb} group "${this.groupId}"`, groupId: this.groupId };
  }
}
