import type { TopicPartition } from '../log';

/** Topics that one task reads together, partition by partition, and the stores that it keeps. */
export interface TaskGroup {
  readonly topics: readonly string[];
  readonly stores: readonly string[];
}

/** What a member tells the leader. In a rolling deploy, members differ in their groups. */
export interface MemberReport {
  readonly groups: readonly TaskGroup[];
  /** The partitions that it has not released, and the generation in which it last had them confirmed. */
  readonly owned: readonly TopicPartition[];
  readonly generation: number;
  /** Its local copies of changelog partitions. A copy is caught up while it follows the owner closely. */
  readonly copies: readonly { store: string; partition: number; offset: number; isCaughtUp: boolean }[];
}

/** What the leader gives a member. */
export interface Share {
  /** To process. It never holds a partition that another member still owns. */
  readonly active: readonly TopicPartition[];
  /** To follow the state of, and to ask for once caught up. */
  readonly warming: readonly TopicPartition[];
  /** To follow the state of, in case the owner fails. */
  readonly standby: readonly TopicPartition[];
}

export interface AssignmentInput {
  /** By member id. */
  readonly reports: ReadonlyMap<string, MemberReport>;
  readonly partitionCounts: ReadonlyMap<string, number>;
  /** Spare copies per stateful task. */
  readonly standbys: number;
}
