// Only the command line sends these, so a broker that lacks one can still run an app.
import { byTopic } from '../partitions';
import { array, boolean, bytes, int32, int64, nullableString, string, struct, timestamp } from '../schema';
import { api, code, message, partition, partitionList, throttleMs } from './api';

export const DescribeGroups = api(
  'DescribeGroups',
  15,
  5,
  'query',
  struct({ groups: array(string), withOperations: boolean }),
  struct({
    throttleMs,
    groups: array(
      struct({
        code,
        groupId: string,
        state: string,
        protocolType: string,
        protocolName: string,
        members: array(
          struct({
            memberId: string,
            instanceId: nullableString,
            clientId: string,
            host: string,
            subscription: bytes,
            assignment: bytes,
          }),
        ),
        operations: int32,
      }),
    ),
  }),
);

export const DeleteTopics = api(
  'DeleteTopics',
  20,
  5,
  'query',
  struct({ names: array(string), timeoutMs: int32 }),
  struct({ throttleMs, topics: array(struct({ name: string, code, message })) }),
);

const activeProducer = struct({
  producerId: int64,
  epoch: int32,
  lastSequence: int32,
  lastTimestamp: timestamp,
  coordinatorEpoch: int32,
  transactionStart: int64,
});

export const DescribeProducers = api(
  'DescribeProducers',
  61,
  0,
  'query',
  struct({ partitions: partitionList }),
  struct({ throttleMs, partitions: byTopic(struct({ partition, code, message, producers: array(activeProducer) })) }),
);

/** From Kafka 3.0 on. */
export const ListTransactions = api(
  'ListTransactions',
  66,
  0,
  'query',
  struct({ states: array(string), producerIds: array(int64) }),
  struct({
    throttleMs,
    code,
    unknownStates: array(string),
    transactions: array(struct({ transactionalId: string, producerId: int64, state: string })),
  }),
);
