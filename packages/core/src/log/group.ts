import type { Position, TopicPartition } from './log';

/** Kafka's classic group protocol. A waiting `join` or `sync` delays no other call. */
export interface LogGroup {
  /** Waits for the other members. Asks again by itself where the broker first hands out a member id. */
  join(request: JoinRequest): Promise<Joined>;
  /** The leader passes every member's assignment, and each member gets its own. */
  sync(membership: Membership, assignments?: ReadonlyMap<string, MemberAssignment>): Promise<MemberAssignment>;
  /** Rejects with `rebalancing` when it is time to join again. */
  heartbeat(membership: Membership): Promise<void>;
  leave(membership: Membership): Promise<void>;
  /** One per partition, in order. Waits while a transaction with offsets for any of them is open. */
  committedOffsets(partitions: readonly TopicPartition[]): Promise<(CommittedOffset | undefined)[]>;
}

export interface Membership {
  readonly memberId: string;
  readonly generation: number;
  readonly instanceId?: string;
}

export interface JoinRequest {
  /** Empty for a new member. */
  readonly memberId: string;
  /** Makes the member static. */
  readonly instanceId?: string;
  readonly sessionTimeoutMs: number;
  readonly rebalanceTimeoutMs: number;
  readonly subscription: MemberSubscription;
}

export interface Joined {
  readonly membership: Membership;
  /** By member id. Only the leader gets them. */
  readonly subscriptions?: ReadonlyMap<string, MemberSubscription>;
}

export interface MemberSubscription {
  readonly topics: readonly string[];
  readonly owned: readonly TopicPartition[];
  readonly userData: Buffer;
}

export interface MemberAssignment {
  readonly partitions: readonly TopicPartition[];
  /** Empty if the leader sent this member nothing. */
  readonly userData: Buffer;
}

export interface CommittedOffset extends Position {
  /** -1 if unknown. */
  readonly leaderEpoch: number;
  readonly metadata: string;
}
