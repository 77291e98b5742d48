import { ConfigError } from '../errors';
import { isLogError, LogError, type LogGroup, type Membership } from '../log';
import type { Clock } from '../time/clock';
import { Wakeable } from '../time/wakeable';
import { assignmentsFor, basisOf } from './leader';
import { type Assignment, decodeAssignment, encodeSubscription, partitionKey, type Subscription } from './protocol';

export interface MemberHost {
  readonly instanceId: string | undefined;
  sessionTimeoutMs(): number;
  /** `owned` holds what is not yet released, also if the last assignment took it away. */
  describe(): Omit<Subscription, 'generation' | 'knownIds' | 'attempt'>;
  onAssignment(): void;
  /** Others may have owned our partitions, so nothing uncommitted may be committed any more. */
  onLost(error: LogError): void;
  /** Resolves if the member should try again. */
  onTrouble(error: unknown): Promise<void>;
  onFatal(error: unknown): void;
}

/** Members learn of a rebalance only by heartbeat, so this bounds how long a hand-over takes. */
const HEARTBEAT_MS = 250;
const FENCINGS_THAT_MEAN_A_TWIN = 4;
const FENCING_WINDOW_MS = 30_000;

/** Keeps a process in its consumer group, whatever its tasks are doing. */
export class GroupMember {
  /** Of the last completed rebalance. It stays usable for commits while the next one gathers. */
  membership: Membership | undefined;
  assignment: Assignment | undefined;
  /** What it last told the leader. */
  reported: Subscription | undefined;
  private state: 'joining' | 'stable' | 'closed' = 'joining';
  private memberId = '';
  private joinedGeneration = -1;
  private attempts = 0;
  private isRejoinWanted = false;
  private knownIds: readonly string[] = [];
  private confirmations: ((membership: Membership) => void)[] = [];
  private fencedAt: number[] = [];
  private acceptedAt: number;
  private readonly pause: Wakeable;

  constructor(
    private readonly group: LogGroup,
    private readonly clock: Clock,
    private readonly host: MemberHost,
  ) {
    this.pause = new Wakeable(clock);
    this.acceptedAt = clock.now();
  }

  /** Since the broker last accepted this member. */
  get silentMs(): number {
    return Math.max(0, this.clock.now() - this.acceptedAt);
  }

  get isStable(): boolean {
    return this.state === 'stable' && !this.isRejoinWanted;
  }

  start(): void {
    this.run().catch((error: unknown) => this.state === 'closed' || this.host.onFatal(error));
  }

  /** Resolves once the broker has accepted this member in a request made after this call. */
  confirm(): Promise<Membership> {
    this.pause.wake();
    return new Promise((resolve) => this.confirmations.push(resolve));
  }

  rejoin(): void {
    this.isRejoinWanted = true;
    this.pause.wake();
  }

  /** Nobody else gets a partition until its owner stops claiming it. */
  announceReleases(): void {
    const owned = new Set(this.host.describe().owned.map(partitionKey));
    if (this.reported?.owned.some((partition) => !owned.has(partitionKey(partition)))) this.rejoin();
  }

  close(): void {
    this.state = 'closed';
    this.pause.wake();
  }

  async leave(): Promise<void> {
    if (this.memberId === '') return;
    await this.group.leave({
      memberId: this.memberId,
      generation: this.joinedGeneration,
      instanceId: this.host.instanceId,
    });
  }

  private isClosed(): boolean {
    return this.state === 'closed';
  }

  private async run(): Promise<void> {
    while (this.state !== 'closed') {
      const waiting = this.confirmations.length;
      try {
        if (this.isStable) await this.group.heartbeat(this.membership!);
        else if (!(await this.joinAndSync())) continue;
        this.acceptedAt = this.clock.now();
        for (const resolve of this.confirmations.splice(0, waiting)) resolve(this.membership!);
        if (this.confirmations.length === 0 && this.isStable) await this.pause.sleep(HEARTBEAT_MS);
      } catch (error) {
        if (!this.isClosed()) await this.handle(error);
      }
    }
  }

  private async joinAndSync(): Promise<boolean> {
    const { host } = this;
    const isFirst = this.assignment === undefined;
    const generation = this.membership?.generation ?? -1;
    const subscription = { ...host.describe(), generation, knownIds: this.knownIds, attempt: this.attempts++ };
    const sessionTimeoutMs = host.sessionTimeoutMs();
    this.state = 'joining';
    this.isRejoinWanted = false;
    this.reported = subscription;
    const { membership, subscriptions } = await this.group.join({
      memberId: this.memberId,
      instanceId: host.instanceId,
      sessionTimeoutMs,
      rebalanceTimeoutMs: 2 * sessionTimeoutMs,
      subscription: encodeSubscription(subscription),
    });
    // In a generation that we took no part in, the leader knew nothing of our claims.
    const hasGap = membership.memberId !== this.memberId || membership.generation > this.joinedGeneration + 1;
    if (hasGap) this.lose(new LogError('stale-generation', 'The group rebalanced without this member.'));
    this.memberId = membership.memberId;
    this.joinedGeneration = membership.generation;

    const assignment = decodeAssignment(
      await this.group.sync(membership, subscriptions && assignmentsFor(subscriptions)),
    );
    if (!assignment || this.isClosed()) return false;
    // A static member that restarts is handed its predecessor's assignment, whatever it has said.
    const isInherited = isFirst && host.instanceId !== undefined;
    if (assignment.attempt !== subscription.attempt && !isInherited) {
      // An earlier JoinGroup came late and replaced this one, so the leader went by claims that no longer hold.
      this.lose(new LogError('stale-generation', 'The group rebalanced on an old request of this member.'));
      return false;
    }
    this.state = 'stable';
    this.membership = membership;
    this.assignment = assignment;
    this.knownIds = assignment.peers.map((peer) => peer.transactionalId);
    if (assignment.basis !== basisOf(subscription) || (isInherited && assignment.isHandoverPending)) this.rejoin();
    host.onAssignment();
    return true;
  }

  private async handle(error: unknown): Promise<void> {
    if (isLogError(error, 'rebalancing')) this.state = 'joining';
    else if (isLogError(error, 'stale-generation', 'unknown-member', 'instance-fenced')) {
      this.state = 'joining';
      if (error.kind !== 'stale-generation') this.memberId = '';
      if (error.kind === 'instance-fenced') this.countFencing(error);
      this.lose(error);
    } else await this.host.onTrouble(error);
  }

  private lose(error: LogError): void {
    if (!this.assignment) return;
    this.membership = this.assignment = undefined;
    this.host.onLost(error);
  }

  // Once proves nothing: our own JoinGroup, arriving late, replaces us too.
  private countFencing(cause: LogError): void {
    const now = this.clock.now();
    this.fencedAt = [...this.fencedAt.filter((time) => now - time < FENCING_WINDOW_MS), now];
    if (this.fencedAt.length < FENCINGS_THAT_MEAN_A_TWIN) return;
    throw new ConfigError(
      `Another running process is also named "${this.host.instanceId}". Give each its own instance name.`,
      { cause },
    );
  }
}
