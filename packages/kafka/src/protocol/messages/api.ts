import { partitionNumbers } from '../partitions';
import { array, int16, int32, int64, nullableString, string, struct, type Wire } from '../schema';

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

export function api<Request, Response>(
  name: string,
  key: number,
  version: number,
  lane: Lane,
  request: Wire<Request>,
  response: Wire<Response>,
): Api<Request, Response> {
  return { name, key, version, lane, request, response };
}

// Fields that several messages share.
export const throttleMs = int32;
export const code = int16;
export const message = nullableString;
export const partition = int32;
export const partitionList = partitionNumbers(array(struct({ topic: string, partitions: array(partition) })));
export const codeOnly = struct({ throttleMs, code });
export const member = { generation: int32, memberId: string, instanceId: nullableString };
export const committed = { partition, offset: int64, leaderEpoch: int32, metadata: string };
