import { deflateSync, inflateSync } from 'node:zlib';
import { ConfigError } from '../errors';
import { LogError, type MemberAssignment, type MemberSubscription, type TopicPartition } from '../log';
import type { MemberReport, Share } from './assignment';

/** Who a member is, to the other members. */
export interface Peer {
  readonly transactionalId: string;
  readonly instance?: string;
  readonly address?: string;
}

export interface Subscription extends MemberReport {
  readonly peer: Peer;
  readonly partitionCounts: Readonly<Record<string, number>>;
  readonly standbys: number;
  /** Those of the last assignment that it saw, so that a new leader too can tell who has gone. */
  readonly knownIds: readonly string[];
  /** The broker starts a rebalance only for a subscription that differs from the last. */
  readonly attempt: number;
}

export interface Assignment extends Share {
  /** A hash of the topics and settings that the leader took this member to have. */
  readonly basis: string;
  /** That of the subscription which the leader went by. */
  readonly attempt: number;
  readonly isHandoverPending: boolean;
  readonly peers: readonly Peer[];
  /** The transactional ids of members that have gone. */
  readonly departedIds: readonly string[];
  /** For one topic of each group: per partition, its owner's index in `peers`, or -1. */
  readonly owners: Readonly<Record<string, readonly number[]>>;
}

const VERSION = 1;
const LARGEST_USER_DATA = 64 << 20;

export function encodeSubscription({ owned, ...rest }: Subscription): MemberSubscription {
  return { topics: rest.groups.flatMap((group) => group.topics), owned, userData: pack(rest) };
}

export function decodeSubscription({ owned, userData }: MemberSubscription): Subscription {
  return { ...unpack<Subscription>(userData), owned };
}

export function encodeAssignment({ active, ...rest }: Assignment): MemberAssignment {
  return { partitions: active, userData: pack(rest) };
}

/** Nothing, if the leader did not know of this member. */
export function decodeAssignment({ partitions, userData }: MemberAssignment): Assignment | undefined {
  return userData.length === 0 ? undefined : { ...unpack<Assignment>(userData), active: partitions };
}

export function partitionKey({ topic, partition }: TopicPartition): string {
  return `${topic}/${partition}`;
}

// Compressed, as the broker stores all members' data in one record of at most a megabyte.
function pack(data: object): Buffer {
  return Buffer.concat([Buffer.of(VERSION), deflateSync(JSON.stringify(data), { level: 1, memLevel: 4 })]);
}

function unpack<T>(bytes: Buffer): T {
  if (bytes[0] !== VERSION) {
    throw new ConfigError(
      'Another member of this consumer group is not rxactly, or is a later release. Upgrade this one.',
    );
  }
  try {
    return JSON.parse(inflateSync(bytes.subarray(1), { maxOutputLength: LARGEST_USER_DATA }).toString()) as T;
  } catch (cause) {
    throw new LogError('unexpected', 'What another member of the consumer group sent is damaged.', { cause });
  }
}
