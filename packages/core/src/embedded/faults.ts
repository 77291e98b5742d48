import type { TopicPartition } from '../log';

/** Kafka's names for its requests. */
export type RequestKind =
  | 'Metadata'
  | 'DescribeConfigs'
  | 'CreateTopics'
  | 'ListOffsets'
  | 'DeleteRecords'
  | 'Fetch'
  | 'InitProducerId'
  | 'AddPartitionsToTxn'
  | 'Produce'
  | 'AddOffsetsToTxn'
  | 'TxnOffsetCommit'
  | 'EndTxn'
  | 'JoinGroup'
  | 'SyncGroup'
  | 'Heartbeat'
  | 'LeaveGroup'
  | 'OffsetFetch';

export interface SentRequest {
  readonly client: string;
  readonly kind: RequestKind;
  /** 1, unless the client sends it again for want of an answer. */
  readonly attempt: number;
}

/** Milliseconds on the way, or never, or once the promise resolves. */
export type Transit = number | 'lost' | Promise<unknown>;

/** What happens to one request. One that arrives after its client gave up on it still takes effect. */
export interface Fault {
  readonly request?: Transit;
  readonly reply?: Transit;
  /** When the client gives up and sends it again. A broken connection takes less than the default of 5 s. */
  readonly timeoutMs?: number;
}

export interface Faults {
  /** Asked about every request, as it is sent. */
  request?(request: SentRequest): Fault | undefined;
  /** How long a transaction's marker takes to reach a partition. A group's offsets are in `__consumer_offsets`. */
  markerDelayMs?(to: TopicPartition): number;
  /** The most batches and markers that one fetch covers. Kafka too may stop at any, such as at a segment's end. */
  fetchedBatches?(): number;
}
