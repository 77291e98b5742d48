import { LogError, type LogErrorDetails, type LogErrorKind, type TopicPartition } from '@rxactly/core/log/index';
import { describePartition, indexByPartition, keyOf } from './partitions';

/** Worth another try. If the tries run out, it is what the caller gets. */
export class TransientError extends LogError {}

/** A broker could not be reached, or did not answer. */
export class ConnectionError extends TransientError {
  constructor(
    message: string,
    /** If so, the broker may have acted on the request, or may still. */
    readonly wasSent: boolean,
    cause?: unknown,
  ) {
    super('unavailable', message, { cause });
  }
}

export function closedError(): LogError {
  return new LogError('closed', 'The connection to Kafka was closed.');
}

export const Code = {
  none: 0,
  offsetOutOfRange: 1,
  unknownTopicOrPartition: 3,
  requestTimedOut: 7,
  coordinatorLoading: 14,
  unknownMember: 25,
  rebalancing: 27,
  topicExists: 36,
  duplicateSequence: 46,
  concurrentTransactions: 51,
  notAttempted: 55,
  memberIdRequired: 79,
  unstableOffsets: 88,
} as const;

const TOO_FEW_REPLICAS = 'too few replicas are in sync. Bring brokers back, or check min.insync.replicas';
const FENCED = 'the transaction timed out, or another producer took over its transactional id';

/** `unavailable` is retried. */
const REACTIONS: Readonly<Record<number, readonly [name: string, kind: LogErrorKind, reason: string]>> = {
  1: ['OFFSET_OUT_OF_RANGE', 'out-of-range', 'the offset is outside the log'],
  2: ['CORRUPT_MESSAGE', 'unavailable', 'the broker found a batch corrupt'],
  3: ['UNKNOWN_TOPIC_OR_PARTITION', 'unavailable', 'the broker does not know the partition'],
  5: ['LEADER_NOT_AVAILABLE', 'unavailable', 'the partition has no leader'],
  6: ['NOT_LEADER_OR_FOLLOWER', 'unavailable', 'the partition is changing its leader'],
  7: ['REQUEST_TIMED_OUT', 'unavailable', 'the replicas did not confirm in time'],
  8: ['BROKER_NOT_AVAILABLE', 'unavailable', 'a broker is down'],
  9: ['REPLICA_NOT_AVAILABLE', 'unavailable', 'the partition is moving'],
  10: ['MESSAGE_TOO_LARGE', 'too-large', "a batch is above the topic's max.message.bytes"],
  12: ['OFFSET_METADATA_TOO_LARGE', 'unusable', "raise the brokers' offset.metadata.max.bytes"],
  13: ['NETWORK_EXCEPTION', 'unavailable', 'the brokers cannot reach each other'],
  14: ['COORDINATOR_LOAD_IN_PROGRESS', 'unavailable', 'the coordinator is still loading'],
  15: [
    'COORDINATOR_NOT_AVAILABLE',
    'unavailable',
    'there is no coordinator. Too few replicas may be in sync, or the cluster has fewer brokers than ' +
      'offsets.topic.replication.factor or transaction.state.log.replication.factor',
  ],
  16: ['NOT_COORDINATOR', 'unavailable', 'the coordinator is moving'],
  17: ['INVALID_TOPIC_EXCEPTION', 'unusable', "the topic's name is not allowed"],
  18: ['RECORD_LIST_TOO_LARGE', 'too-large', "a batch is above the topic's segment.bytes"],
  19: ['NOT_ENOUGH_REPLICAS', 'unavailable', TOO_FEW_REPLICAS],
  20: ['NOT_ENOUGH_REPLICAS_AFTER_APPEND', 'unavailable', TOO_FEW_REPLICAS],
  22: ['ILLEGAL_GENERATION', 'stale-generation', 'the group has moved on to a new generation'],
  23: [
    'INCONSISTENT_GROUP_PROTOCOL',
    'unusable',
    'another kind of consumer uses this group. Stop it, or choose another name. If it is `rxactly reset`, wait for it',
  ],
  24: ['INVALID_GROUP_ID', 'unusable', "the group's name is not allowed"],
  25: ['UNKNOWN_MEMBER_ID', 'unknown-member', 'the group does not have this member'],
  26: [
    'INVALID_SESSION_TIMEOUT',
    'unusable',
    "the session timeout is outside the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms",
  ],
  27: ['REBALANCE_IN_PROGRESS', 'rebalancing', 'the group is rebalancing'],
  28: ['INVALID_COMMIT_OFFSET_SIZE', 'unusable', 'the offsets are too large for the topic that holds them'],
  32: ['INVALID_TIMESTAMP', 'invalid-record', "a record's timestamp is outside what the topic allows"],
  35: ['UNSUPPORTED_VERSION', 'unusable', 'the cluster must run the protocol of Kafka 2.8 or later'],
  37: ['INVALID_PARTITIONS', 'unusable', 'the number of partitions is not allowed'],
  38: ['INVALID_REPLICATION_FACTOR', 'unusable', 'the number of replicas is not possible'],
  40: ['INVALID_CONFIG', 'unusable', 'a setting is not valid'],
  41: ['NOT_CONTROLLER', 'unavailable', 'the controller is moving'],
  42: ['INVALID_REQUEST', 'unusable', 'the broker found the request invalid'],
  43: ['UNSUPPORTED_FOR_MESSAGE_FORMAT', 'unusable', "the topic's message.format.version must be 0.11 or later"],
  44: ['POLICY_VIOLATION', 'unusable', 'a policy of the cluster forbids it'],
  45: ['OUT_OF_ORDER_SEQUENCE_NUMBER', 'fenced', 'the broker lacks an earlier batch of this producer'],
  47: ['INVALID_PRODUCER_EPOCH', 'fenced', FENCED],
  48: ['INVALID_TXN_STATE', 'fenced', 'the transaction is no longer open'],
  49: ['INVALID_PRODUCER_ID_MAPPING', 'fenced', 'the transactional id has expired'],
  50: [
    'INVALID_TRANSACTION_TIMEOUT',
    'unusable',
    "the transaction timeout must be within the brokers' transaction.max.timeout.ms",
  ],
  51: [
    'CONCURRENT_TRANSACTIONS',
    'unavailable',
    'the previous transaction is still ending. Too few replicas may be in sync',
  ],
  56: ['KAFKA_STORAGE_ERROR', 'unavailable', "the broker's disk has failed"],
  59: ['UNKNOWN_PRODUCER_ID', 'fenced', 'the broker has forgotten this producer'],
  72: ['LISTENER_NOT_FOUND', 'unavailable', 'the leader lacks the listener that this client uses'],
  74: ['FENCED_LEADER_EPOCH', 'unavailable', 'the partition is changing its leader'],
  75: ['UNKNOWN_LEADER_EPOCH', 'unavailable', 'the partition is changing its leader'],
  78: ['OFFSET_NOT_AVAILABLE', 'unavailable', 'the new leader is still catching up'],
  81: ['GROUP_MAX_SIZE_REACHED', 'unusable', "the group is at the brokers' group.max.size"],
  82: ['FENCED_INSTANCE_ID', 'instance-fenced', 'another member has joined with this instance name'],
  87: ['INVALID_RECORD', 'invalid-record', 'the broker refused a record'],
  88: ['UNSTABLE_OFFSET_COMMIT', 'unavailable', 'a transaction with offsets for it is still open'],
  89: ['THROTTLING_QUOTA_EXCEEDED', 'unavailable', 'a quota is used up'],
  90: ['PRODUCER_FENCED', 'fenced', FENCED],
  100: ['UNKNOWN_TOPIC_ID', 'unavailable', 'the broker does not know the topic'],
  103: ['INCONSISTENT_TOPIC_ID', 'unavailable', 'the broker has another topic of this name'],
  120: ['TRANSACTION_ABORTABLE', 'fenced', 'the transaction can only be aborted'],
};

/** What a request was for. */
export interface Purpose extends Partial<TopicPartition> {
  /** Follows "Could not". */
  readonly action: string;
  /** The operation that it needs on its topics. */
  readonly needs?: 'Read' | 'Write' | 'Describe' | 'DescribeConfigs' | 'Create' | 'Delete';
  readonly groupId?: string;
  readonly transactionalId?: string;
}

function missingPermission(code: number, purpose: Purpose): string | undefined {
  if (code === 29) return `${purpose.needs ?? 'Describe'} on topic "${purpose.topic}"`;
  if (code === 30) return `Read on group "${purpose.groupId}"`;
  if (code === 31) return `${purpose.needs ?? 'Describe'} on the cluster`;
  if (code === 53) return `Write on transactional id "${purpose.transactionalId}"`;
  return undefined;
}

export function errorOf(code: number, purpose: Purpose, brokerSays?: string | null): LogError {
  const { action, topic, partition } = purpose;
  const details: LogErrorDetails = { code, topic, partition };
  const place = topic === undefined || partition === undefined ? '' : ` (${describePartition({ topic, partition })})`;
  const failed = `Could not ${action}${place}`;
  const permission = missingPermission(code, purpose);
  if (permission) return new LogError('denied', `${failed}: this user lacks the permission ${permission}.`, details);
  const [name, kind, reason] = REACTIONS[code] ?? [`error ${code}`, 'unexpected', 'the broker reported a failure'];
  const message = `${failed}: ${reason} (${name}${brokerSays ? `: ${brokerSays}` : ''}).`;
  return new (kind === 'unavailable' ? TransientError : LogError)(kind, message, details);
}

export function check(code: number, purpose: Purpose, brokerSays?: string | null): void {
  if (code !== Code.none) throw errorOf(code, purpose, brokerSays);
}

/** Of several failures, one that retrying cannot mend comes first. */
export function gravest(errors: readonly unknown[]): unknown {
  return errors.find((error) => !(error instanceof TransientError)) ?? errors[0];
}

export function unansweredPartition(asked: TopicPartition): LogError {
  return new LogError('unexpected', `Kafka's answer leaves out ${describePartition(asked)}.`, asked);
}

/** The answer for each partition, in order, provided that all of them succeeded. */
export function checkPartitions<T extends TopicPartition & { readonly code: number }>(
  asked: readonly TopicPartition[],
  answers: readonly T[],
  purpose: Purpose,
): T[] {
  const failed = answers.filter(({ code }) => code !== Code.none);
  if (failed.length > 0) {
    // Beside a partition that failed, the others are marked as not attempted.
    const causes = failed.filter(({ code }) => code !== Code.notAttempted);
    const named = causes.length > 0 ? causes : failed;
    throw gravest(named.map(({ code, topic, partition }) => errorOf(code, { ...purpose, topic, partition })));
  }
  const byPartition = indexByPartition(answers);
  return asked.map((one) => {
    const answer = byPartition.get(keyOf(one));
    if (!answer) throw unansweredPartition(one);
    return answer;
  });
}
