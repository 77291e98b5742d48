import { byTopic, partitionNumbers } from './partitions';
import {
  array,
  boolean,
  bytes,
  classicArray,
  classicStruct,
  int16,
  int32,
  int64,
  int8,
  nullableArray,
  nullableString,
  pieces,
  string,
  struct,
  timestamp,
  uuid,
  type ValueOf,
  type Wire,
} from './schema';

/** Requests of one lane never use a connection of another. */
export type Lane = 'query' | 'fetch' | 'produce' | 'transaction' | 'join' | 'heartbeat';

/**
 * One version of one request. Each is a flexible version that every broker from 2.8 on speaks, unless it says otherwise.
 * Later versions of the transactional ones belong to transaction protocol 2, which has other rules.
 */
export interface Api<Request = never, Response = unknown> {
  readonly name: string;
  readonly key: number;
  readonly version: number;
  readonly lane: Lane;
  readonly request: Pick<Wire<Request>, 'write'>;
  readonly response: Wire<Response>;
}

function api<Request, Response>(
  name: string,
  key: number,
  version: number,
  lane: Lane,
  request: Wire<Request>,
  response: Wire<Response>,
): Api<Request, Response> {
  return { name, key, version, lane, request, response };
}

export const NO_TOPIC_ID = 'AAAAAAAAAAAAAAAAAAAAAA';
export const READ_UNCOMMITTED = 0;
export const READ_COMMITTED = 1;
/** The `replicaId` of a client. */
export const NOT_A_REPLICA = -1;

const throttleMs = int32;
const code = int16;
const message = nullableString;
const partition = int32;
const partitionList = partitionNumbers(array(struct({ topic: string, partitions: array(partition) })));
const partitionCodes = struct({ throttleMs, partitions: byTopic(struct({ partition, code })) });
const codeOnly = struct({ throttleMs, code });
const address = { nodeId: int32, host: string, port: int32 };
const epoch = { producerId: int64, producerEpoch: int16 };
const member = { generation: int32, memberId: string, instanceId: nullableString };
const committed = { partition, offset: int64, leaderEpoch: int32, metadata: string };

/** Version 0, which is not flexible, so that a broker of any age can say how old it is. */
export const ApiVersions = api(
  'ApiVersions',
  18,
  0,
  'query',
  classicStruct({}),
  classicStruct({ code, apis: classicArray(classicStruct({ key: int16, min: int16, max: int16 })) }),
);

export const Metadata = api(
  'Metadata',
  3,
  10,
  'query',
  struct({
    topics: nullableArray(struct({ id: uuid, name: string })),
    autoCreate: boolean,
    withClusterOperations: boolean,
    withTopicOperations: boolean,
  }),
  struct({
    throttleMs,
    brokers: array(struct({ ...address, rack: nullableString })),
    clusterId: string,
    controllerId: int32,
    topics: array(
      struct({
        code,
        name: string,
        id: uuid,
        isInternal: boolean,
        partitions: array(
          struct({
            code,
            partition,
            leaderId: int32,
            leaderEpoch: int32,
            replicas: array(int32),
            inSync: array(int32),
            offline: array(int32),
          }),
        ),
        operations: int32,
      }),
    ),
    operations: int32,
  }),
);
export type MetadataResponse = ValueOf<typeof Metadata.response>;

export const FindCoordinator = api(
  'FindCoordinator',
  10,
  3,
  'query',
  struct({ key: string, keyType: int8 }),
  struct({ throttleMs, code, message, ...address }),
);

export const CreateTopics = api(
  'CreateTopics',
  19,
  5,
  'query',
  struct({
    topics: array(
      struct({
        name: string,
        partitions: int32,
        replicas: int16,
        placement: array(struct({ partition, brokers: array(int32) })),
        configs: array(struct({ name: string, value: string })),
      }),
    ),
    timeoutMs: int32,
    validateOnly: boolean,
  }),
  struct({
    throttleMs,
    topics: array(
      struct({
        name: string,
        code,
        message,
        partitions: int32,
        replicas: int16,
        configs: array(
          struct({ name: string, value: nullableString, readOnly: boolean, source: int8, isSecret: boolean }),
        ),
      }),
    ),
  }),
);

export const DescribeConfigs = api(
  'DescribeConfigs',
  32,
  4,
  'query',
  struct({
    resources: array(struct({ type: int8, name: string, keys: nullableArray(string) })),
    withSynonyms: boolean,
    withDocumentation: boolean,
  }),
  struct({
    throttleMs,
    resources: array(
      struct({
        code,
        message,
        type: int8,
        name: string,
        configs: array(
          struct({
            name: string,
            value: nullableString,
            readOnly: boolean,
            source: int8,
            isSecret: boolean,
            synonyms: array(struct({ name: string, value: nullableString, source: int8 })),
            type: int8,
            documentation: nullableString,
          }),
        ),
      }),
    ),
  }),
);

export const ListOffsets = api(
  'ListOffsets',
  2,
  6,
  'query',
  struct({
    replicaId: int32,
    isolation: int8,
    partitions: byTopic(struct({ partition, currentLeaderEpoch: int32, timestamp })),
  }),
  struct({
    throttleMs,
    partitions: byTopic(struct({ partition, code, timestamp, offset: int64, leaderEpoch: int32 })),
  }),
);

export const DeleteRecords = api(
  'DeleteRecords',
  21,
  2,
  'query',
  struct({ partitions: byTopic(struct({ partition, offset: int64 })), timeoutMs: int32 }),
  struct({ throttleMs, partitions: byTopic(struct({ partition, startOffset: int64, code })) }),
);

const fetchedPartition = struct(
  {
    partition,
    code,
    endOffset: int64,
    stableOffset: int64,
    startOffset: int64,
    aborted: array(struct({ producerId: int64, firstOffset: int64 })),
    preferredReplica: int32,
    records: bytes,
  },
  { diverging: struct({ leaderEpoch: int32, endOffset: int64 }) },
);
export type FetchedPartition = ValueOf<typeof fetchedPartition>;

const [fetch12, fetch13] = [string, uuid].map((topic, index) =>
  api(
    'Fetch',
    1,
    12 + index,
    'fetch',
    struct({
      replicaId: int32,
      maxWaitMs: int32,
      minBytes: int32,
      maxBytes: int32,
      isolation: int8,
      sessionId: int32,
      sessionEpoch: int32,
      partitions: byTopic(
        struct({
          partition,
          currentLeaderEpoch: int32,
          offset: int64,
          lastEpoch: int32,
          startOffset: int64,
          maxBytes: int32,
        }),
        topic,
      ),
      forgotten: partitionList,
      rack: string,
    }),
    struct({ throttleMs, code, sessionId: int32, partitions: byTopic(fetchedPartition, topic) }),
  ),
);
export const FetchByName = fetch12;
/** From Kafka 3.1 on. Its `topic` fields hold topic ids. */
export const FetchById = fetch13;

export const Produce = api(
  'Produce',
  0,
  9,
  'produce',
  struct({
    transactionalId: string,
    acks: int16,
    timeoutMs: int32,
    partitions: byTopic(struct({ partition, records: pieces })),
  }),
  struct({
    partitions: byTopic(
      struct({
        partition,
        code,
        baseOffset: int64,
        appendTime: timestamp,
        startOffset: int64,
        recordErrors: array(struct({ index: int32, message })),
        message,
      }),
    ),
    throttleMs,
  }),
);

export const InitProducerId = api(
  'InitProducerId',
  22,
  4,
  'transaction',
  struct({ transactionalId: string, timeoutMs: int32, ...epoch }),
  struct({ throttleMs, code, ...epoch }),
);

export const AddPartitionsToTxn = api(
  'AddPartitionsToTxn',
  24,
  3,
  'transaction',
  struct({ transactionalId: string, ...epoch, partitions: partitionList }),
  partitionCodes,
);

export const AddOffsetsToTxn = api(
  'AddOffsetsToTxn',
  25,
  3,
  'transaction',
  struct({ transactionalId: string, ...epoch, groupId: string }),
  codeOnly,
);

export const TxnOffsetCommit = api(
  'TxnOffsetCommit',
  28,
  3,
  'transaction',
  struct({ transactionalId: string, groupId: string, ...epoch, ...member, offsets: byTopic(struct(committed)) }),
  partitionCodes,
);

export const EndTxn = api(
  'EndTxn',
  26,
  3,
  'transaction',
  struct({ transactionalId: string, ...epoch, commit: boolean }),
  codeOnly,
);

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

/** What a broker must speak. */
export const REQUIRED_APIS: readonly Api[] = [
  Metadata,
  FindCoordinator,
  CreateTopics,
  DescribeConfigs,
  ListOffsets,
  DeleteRecords,
  FetchByName,
  Produce,
  InitProducerId,
  AddPartitionsToTxn,
  AddOffsetsToTxn,
  TxnOffsetCommit,
  EndTxn,
  JoinGroup,
  SyncGroup,
  Heartbeat,
  LeaveGroup,
  OffsetFetch,
];
