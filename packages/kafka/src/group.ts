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
import { check, checkPartitions, Code, ConnectionError, type Purpose, TransientError } from './protocol/errors';
import { Heartbeat, JoinGroup, LeaveGroup, OffsetFetch, SyncGroup } from './protocol/messages';
import { distinct } from './protocol/partitions';

const PROTOCOL_TYPE = 'consumer';
/** Well inside a session, so that a heartbeat lost on a dead connection can be repeated on a new one in time. */
const HEARTBEAT_TIMEOUT_MS = 3000;
/**
 * A copy of a join or sync that arrives late takes the place of the one that is waiting, which then never gets an
 * answer. So for a while after losing one, a request that has waited this long is sent again.
 */
const RESEND_MS = 2000;
const LATE_COPY_MS = 30_000;

export class KafkaGroup implements LogGroup {
  private readonly coordinator: Coordinator;
  private rebalanceTimeoutMs = 0;
  private resendUntil = 0;

  constructor(
    private readonly cluster: Cluster,
    private readonly groupId: string,
    private readonly protocolName = 'rxactly',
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
      protocolType: PROTOCOL_TYPE,
      protocols: [{ name: this.protocolName, subscription: encodeSubscription(request.subscription) }],
    };
    const { memberId, generation, leaderId, members } = await this.awaitOthers(async (broker, timeoutMs) => {
      let joined = await broker.send(JoinGroup, body, timeoutMs);
      if (joined.code === Code.memberIdRequired) {
        body.memberId = joined.memberId;
        joined = await broker.send(JoinGroup, body, timeoutMs);
      }
      // An id that the caller never saw is not for the caller to mend.
      const isForgotten = joined.code === Code.unknownMember && body.memberId !== request.memberId;
      if (isForgotten) body.memberId = request.memberId;
      if (isForgotten || joined.code === Code.rebalancing) {
        throw new TransientError('rebalancing', `Could not join group "${this.groupId}": it keeps rebalancing.`);
      }
      check(joined.code, this.purpose('join'));
      return joined;
    });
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
      protocolType: PROTOCOL_TYPE,
      protocolName: this.protocolName,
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
    const deadline = performance.now() + this.rebalanceTimeoutMs;
    for (let pause = retrier.begin(); ;) {
      const start = performance.now();
      const isResending = start < this.resendUntil;
      const timeoutMs = isResending ? RESEND_MS : this.rebalanceTimeoutMs + settings.requestTimeout;
      try {
        return await this.coordinator.once((broker) => attempt(broker, timeoutMs));
      } catch (error) {
        const now = performance.now();
        const wasSent = error instanceof ConnectionError ? error.wasSent : undefined;
        const hasWaited = wasSent !== false && now - start >= RESEND_MS;
        if (wasSent && !(isResending && hasWaited)) this.resendUntil = now + LATE_COPY_MS;
        // Waiting for the other members does not use up the time for retries.
        if (hasWaited && now < deadline) pause = retrier.begin();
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
