import { byTopic } from '../partitions';
import { array, boolean, bytes, int32, nullableString, string, struct } from '../schema';
import { api, code, codeOnly, committed, member, partitionList, throttleMs } from './api';

export const JoinGroup = api(
  'JoinGroup',
  11,
  7,
  'join',
  struct({
    groupId: string,
    sessionTimeoutMs: int32,
    rebalanceTimeoutMs: int32,
    memberId: string,
    instanceId: nullableString,
    protocolType: string,
    protocols: array(struct({ name: string, subscription: bytes })),
  }),
  struct({
    throttleMs,
    code,
    generation: int32,
    protocolType: string,
    protocolName: string,
    leaderId: string,
    memberId: string,
    members: array(struct({ memberId: string, instanceId: nullableString, subscription: bytes })),
  }),
);

export const SyncGroup = api(
  'SyncGroup',
  14,
  5,
  'join',
  struct({
    groupId: string,
    ...member,
    protocolType: string,
    protocolName: string,
    assignments: array(struct({ memberId: string, assignment: bytes })),
  }),
  struct({ throttleMs, code, protocolType: string, protocolName: string, assignment: bytes }),
);

export const Heartbeat = api('Heartbeat', 12, 4, 'heartbeat', struct({ groupId: string, ...member }), codeOnly);

export const LeaveGroup = api(
  'LeaveGroup',
  13,
  4,
  'heartbeat',
  struct({ groupId: string, members: array(struct({ memberId: string, instanceId: nullableString })) }),
  struct({ throttleMs, code, members: array(struct({ memberId: string, instanceId: nullableString, code })) }),
);

export const OffsetFetch = api(
  'OffsetFetch',
  9,
  7,
  'query',
  struct({ groupId: string, partitions: partitionList, requireStable: boolean }),
  struct({ throttleMs, partitions: byTopic(struct({ ...committed, code })), code }),
);
