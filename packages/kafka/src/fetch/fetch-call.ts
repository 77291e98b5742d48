import type { Chunk, FetchRequest } from '@rxactly/core/log/index';

/** A call of `fetch` that has no answer yet. */
export interface FetchCall {
  readonly request: FetchRequest;
  /** Its partition. */
  readonly key: string;
  /** Of the batch before its offset, or -1. */
  readonly lastEpoch: number;
  currentLeaderEpoch: number;
  knownEndOffset: number | undefined;
  /** The calls at its leader, while it is one of them. */
  queue: Set<FetchCall> | undefined;
  /** Set while it keeps failing. */
  pause: ((error: unknown) => Promise<void>) | undefined;
  resolve(chunk: Chunk): void;
  reject(error: unknown): void;
}

/** Calls that one entry of a Fetch request answers. The first one says what to ask. */
export type SharedRead = FetchCall[];

/** A request can name a partition only once. Calls that want something else of it are left for another request. */
export function shareReads(calls: Iterable<FetchCall>): SharedRead[] {
  const reads = new Map<string, SharedRead>();
  for (const call of calls) {
    const read = reads.get(call.key);
    if (!read) reads.set(call.key, [call]);
    else if (read[0].request.offset !== call.request.offset || read[0].request.topicId !== call.request.topicId)
      continue;
    else if (call.lastEpoch === read[0].lastEpoch || call.lastEpoch < 0) read.push(call);
    else if (read[0].lastEpoch < 0) read.unshift(call);
  }
  return [...reads.values()];
}
