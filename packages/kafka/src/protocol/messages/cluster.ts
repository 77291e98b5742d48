import {
  array,
  boolean,
  classicArray,
  classicStruct,
  int16,
  int32,
  int8,
  nullableArray,
  nullableString,
  string,
  struct,
  uuid,
  type ValueOf,
} from '../schema';
import { api, code, message, partition, throttleMs } from './api';

export const NO_TOPIC_ID = 'AAAAAAAAAAAAAAAAAAAAAA';
const address = { nodeId: int32, host: string, port: int32 };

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
