import { byTopic } from '../partitions';
import {
  array,
  bytes,
  int16,
  int32,
  int64,
  int8,
  pieces,
  string,
  struct,
  timestamp,
  uuid,
  type ValueOf,
} from '../schema';
import { api, code, message, partition, partitionList, throttleMs } from './api';

export const READ_UNCOMMITTED = 0;
export const READ_COMMITTED = 1;
/** The `replicaId` of a client. */
export const NOT_A_REPLICA = -1;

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
