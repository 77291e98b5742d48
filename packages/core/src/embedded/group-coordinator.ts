import { isDeepStrictEqual } from 'node:util';
import { type Joined, type JoinRequest, LogError, type MemberAssignment, type Membership } from '../log';
import type { Cancel, Clock } from '../time/clock';
import { GroupMember, NO_ASSIGNMENT } from './group-member';
import { GroupOffsets } from './group-offsets';

const REFUSALS = {
  'stale-generation': [22, 'has moved on to another generation'],
  'unknown-member': [25, 'does not know this member'],
  rebalancing: [27, 'is rebalancing'],
  'instance-fenced': [82, 'has a newer member with this instance name'],
} as const;

export type GroupState = 'Empty' | 'PreparingRebalance' | 'CompletingRebalance' | 'Stable';

/** One group under Kafka's classic protocol, with Kafka's names for its states. */
export class GroupCoordinator {
  readonly offsets = new GroupOffsets();
  readonly members = new Map<string, GroupMember>();
  state: GroupState = 'Empty';
  generation = 0;
  /** Ids that were handed out and have not joined yet. A rebalance waits for them. */
  private readonly invited = new Map<string, Cancel>();
  private leaderId: string | undefined;
  private memberIds = 0;
  private cancelDeadline: Cancel | undefined;

  constructor(
    private readonly groupId: string,
    private readonly clock: Clock,
  ) {}

  /** The id that a new member without an instance name has to join with. */
  invite(sessionTimeoutMs: number): string {
    const id = this.newMemberId('member');
    const lapse = (): void => {
      this.invited.delete(id);
      this.completeIfAllJoined();
    };
    this.invited.set(id, this.clock.after(sessionTimeoutMs, lapse));
    return id;
  }

  join(request: JoinRequest): Joined | Promise<Joined> {
    const { memberId, instanceId } = request;
    if (memberId === '' && instanceId !== undefined) return this.joinStatic(instanceId, request);
    if (this.invited.has(memberId)) {
      this.invited.get(memberId)!();
      this.invited.delete(memberId);
      return this.awaitRebalance(this.add(memberId, request));
    }
    const member = this.known(request);
    const isUnchanged = isDeepStrictEqual(member.request.subscription, request.subscription);
    const isFollower = member.id !== this.leaderId;
    if (isUnchanged && (this.state === 'CompletingRebalance' || (this.state === 'Stable' && isFollower))) {
      return this.joined(member, !isFollower);
    }
    member.update(request);
    return this.awaitRebalance(member);
  }

  async sync(membership: Membership, assignments?: ReadonlyMap<string, MemberAssignment>): Promise<MemberAssignment> {
    const member = this.current(membership);
    if (this.state === 'PreparingRebalance') throw this.refusal('rebalancing');
    member.hasSynced = true;
    member.keepAlive();
    if (this.state === 'Stable') return member.assignment;
    const assigned = member.syncing.wait();
    if (member.id === this.leaderId) {
      this.state = 'Stable';
      for (const each of this.members.values()) {
        each.assignment = assignments?.get(each.id) ?? NO_ASSIGNMENT;
        if (each.syncing.isWaiting) each.keepAlive();
        each.syncing.answer(each.assignment);
      }
    }
    return assigned;
  }

  heartbeat(membership: Membership): void {
    this.current(membership).keepAlive();
    if (this.state === 'PreparingRebalance') throw this.refusal('rebalancing');
  }

  leave(membership: Membership): void {
    this.evict(this.known(membership));
  }

  /** Unlike a plain commit, one in a transaction passes in every state, if the member and the generation are right. */
  checkCommit(membership: Membership): void {
    this.current(membership);
  }

  /** Takes the place of the member with the same name. In a stable group, nobody else notices. */
  private joinStatic(instanceId: string, request: JoinRequest): Joined | Promise<Joined> {
    const previous = this.named(instanceId);
    const member = this.add(this.newMemberId(instanceId), request);
    if (!previous) return this.awaitRebalance(member);
    this.members.delete(previous.id);
    previous.dismiss(this.refusal('instance-fenced'));
    if (this.leaderId === previous.id) this.leaderId = member.id;
    member.assignment = previous.assignment;
    member.hasSynced = true;
    return this.state === 'Stable' ? this.joined(member, false) : this.awaitRebalance(member);
  }

  private add(id: string, request: JoinRequest): GroupMember {
    const member = new GroupMember(id, request, this.clock, (expired) => this.evict(expired));
    this.members.set(id, member);
    member.keepAlive();
    return member;
  }

  private evict(member: GroupMember): void {
    this.remove(member);
    this.prepareRebalance();
  }

  private remove(member: GroupMember): void {
    this.members.delete(member.id);
    member.dismiss(this.refusal('unknown-member'));
  }

  private awaitRebalance(member: GroupMember): Promise<Joined> {
    const joined = member.joining.wait();
    this.prepareRebalance();
    return joined;
  }

  private prepareRebalance(): void {
    if (this.state !== 'PreparingRebalance') {
      this.state = 'PreparingRebalance';
      for (const member of this.members.values()) {
        if (!member.syncing.isWaiting) continue;
        member.keepAlive();
        member.syncing.refuse(this.refusal('rebalancing'));
      }
      this.atRebalanceTimeout(() => this.completeJoin());
    }
    this.completeIfAllJoined();
  }

  private completeIfAllJoined(): void {
    if (this.state !== 'PreparingRebalance' || this.invited.size > 0) return;
    if ([...this.members.values()].every((member) => member.joining.isWaiting)) this.completeJoin();
  }

  /** A static member that has not joined stays, with its last subscription, until its session ends. */
  private completeJoin(): void {
    for (const member of this.members.values()) {
      if (!member.joining.isWaiting && member.request.instanceId === undefined) this.remove(member);
    }
    const present = [...this.members.values()].filter((member) => member.joining.isWaiting);
    if (present.length === 0 && this.members.size > 0) return this.atRebalanceTimeout(() => this.completeJoin());
    this.generation++;
    this.cancelDeadline?.();
    if (present.length === 0) return void (this.state = 'Empty');

    this.state = 'CompletingRebalance';
    if (!present.some((member) => member.id === this.leaderId)) this.leaderId = present[0].id;
    for (const member of this.members.values()) {
      member.hasSynced = false;
      member.keepAlive();
      member.joining.answer(this.joined(member, member.id === this.leaderId));
    }
    this.atRebalanceTimeout(() => {
      const silent = [...this.members.values()].filter((member) => !member.hasSynced);
      for (const member of silent) this.remove(member);
      if (silent.length > 0) this.prepareRebalance();
    });
  }

  private atRebalanceTimeout(callback: () => void): void {
    const timeouts = [...this.members.values()].map((member) => member.request.rebalanceTimeoutMs);
    this.cancelDeadline?.();
    this.cancelDeadline = this.clock.after(Math.max(0, ...timeouts), callback);
  }

  private joined({ id, request: { instanceId } }: GroupMember, isLeader: boolean): Joined {
    const membership = { memberId: id, generation: this.generation, instanceId };
    if (!isLeader) return { membership };
    const subscriptions = new Map([...this.members.values()].map((each) => [each.id, each.request.subscription]));
    return { membership, subscriptions };
  }

  private current(membership: Membership): GroupMember {
    const member = this.known(membership);
    if (membership.generation !== this.generation) throw this.refusal('stale-generation');
    return member;
  }

  private known({ memberId, instanceId }: Pick<Membership, 'memberId' | 'instanceId'>): GroupMember {
    const member = instanceId === undefined ? this.members.get(memberId) : this.named(instanceId);
    if (!member) throw this.refusal('unknown-member');
    if (member.id !== memberId) throw this.refusal('instance-fenced');
    return member;
  }

  private named(instanceId: string): GroupMember | undefined {
    for (const member of this.members.values()) if (member.request.instanceId === instanceId) return member;
    return undefined;
  }

  private newMemberId(prefix: string): string {
    return `${prefix}-${++this.memberIds}`;
  }

  private refusal(kind: keyof typeof REFUSALS): LogError {
    const [code, what] = REFUSALS[kind];
    return new LogError(kind, `Group "${this.groupId}" ${what}.`, { code });
  }
}
