import { byTopic } from '../partitions';
import { boolean, int16, int32, int64, string, struct } from '../schema';
import { api, code, codeOnly, committed, member, partition, partitionList, throttleMs } from './api';

const epoch = { producerId: int64, producerEpoch: int16 };
const partitionCodes = struct({ throttleMs, partitions: byTopic(struct({ partition, code })) });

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
