import { type Chunk, LogError } from '@rxactly/core/log/index';
import { readBatches } from '../batches/read-batches';
import type { Broker } from '../cluster/broker';
import type { Cluster } from '../cluster/cluster';
import { topicChanged } from '../cluster/leaders';
import { check, Code, errorOf, unansweredPartition } from '../protocol/errors';
import { leaseFrame } from '../protocol/frame-lease';
import { FetchById, FetchByName, type FetchedPartition, NOT_A_REPLICA, READ_COMMITTED } from '../protocol/messages';
import { describePartition, indexByPartition, keyOf } from '../protocol/partitions';
import type { FetchCall, SharedRead } from './fetch-call';

const PARTITION_BYTES = 2 ** 20;
const RESPONSE_BYTES = 8 * 2 ** 20;

/** One Fetch request. It gives each read's chunk or error, in order. */
export async function fetchOnce(
  cluster: Cluster,
  broker: Broker,
  reads: readonly SharedRead[],
  maxWaitMs: number,
): Promise<(Chunk | LogError)[]> {
  const calls = reads.map((read) => read[0]);
  const { byId, partitions, response } = await broker.use('fetch', async (connection) => {
    const byId = connection.speaks(FetchById);
    const partitions = calls.map(({ request, currentLeaderEpoch, lastEpoch }) => ({
      topic: byId ? request.topicId : request.topic,
      partition: request.partition,
      currentLeaderEpoch,
      offset: request.offset,
      lastEpoch,
      startOffset: -1,
      maxBytes: PARTITION_BYTES,
    }));
    const body = {
      replicaId: NOT_A_REPLICA,
      maxWaitMs,
      minBytes: 1,
      maxBytes: RESPONSE_BYTES,
      isolation: READ_COMMITTED,
      sessionId: 0,
      sessionEpoch: -1, // no fetch session
      partitions,
      forgotten: [],
      rack: '',
    };
    const timeoutMs = maxWaitMs + cluster.settings.requestTimeout;
    return { byId, partitions, response: await connection.request(byId ? FetchById : FetchByName, body, timeoutMs) };
  });
  check(response.code, { action: 'fetch records' });
  const ids = byId ? undefined : await topicIdsAt(cluster, broker, calls);
  const answers = indexByPartition(response.partitions);
  const results: (Chunk | LogError)[] = [];
  for (const [index, call] of calls.entries()) {
    const answer = answers.get(keyOf(partitions[index]));
    if (ids && ids.get(call.request.topic) !== call.request.topicId) results.push(topicChanged(call.request));
    else if (!answer) results.push(unansweredPartition(call.request));
    else results.push(failureOf(call, answer) ?? (await chunkOf(call, answer).catch((error: LogError) => error)));
  }
  const records = response.partitions.find((answer) => answer.records.length > 0)?.records;
  // Calls that share a read get one chunk, which none of them could release alone.
  return records && reads.every((read) => read.length === 1) ? withReleases(results, records) : results;
}

function withReleases(results: readonly (Chunk | LogError)[], records: Buffer): (Chunk | LogError)[] {
  const readsFrame = (result: Chunk | LogError): result is Chunk =>
    !(result instanceof LogError) && result.batches.length > 0;
  const releases = leaseFrame(records, results.filter(readsFrame).length);
  return results.map((result) => (readsFrame(result) ? { ...result, release: releases.pop() } : result));
}

/** An id never comes back, so if it is still the same after a fetch by name, that fetch read the right topic. */
async function topicIdsAt(cluster: Cluster, broker: Broker, calls: readonly FetchCall[]): Promise<Map<string, string>> {
  const { topics } = await cluster.metadata([...new Set(calls.map((call) => call.request.topic))], broker);
  return new Map(topics.map(({ name, id }) => [name, id]));
}

function failureOf({ request }: FetchCall, { code, diverging }: FetchedPartition): LogError | undefined {
  const { topic, partition, offset } = request;
  if (code !== Code.none)
    return errorOf(code, { action: `read from offset ${offset}`, needs: 'Read', topic, partition });
  if (!diverging || diverging.endOffset < 0) return undefined;
  return new LogError(
    'out-of-range',
    `Records that were read from ${describePartition(request)} up to offset ${offset} are no longer in the log, ` +
      `which was cut back to offset ${diverging.endOffset}. An unclean leader election does that.`,
    { topic, partition },
  );
}

async function chunkOf({ request, lastEpoch }: FetchCall, answer: FetchedPartition): Promise<Chunk> {
  const { batches, nextOffset, leaderEpoch } = await readBatches(answer.records, answer.aborted, request);
  return {
    batches,
    nextOffset,
    leaderEpoch: nextOffset > request.offset ? leaderEpoch : lastEpoch,
    // A new leader reports less than the last one did, until its followers have fetched from it.
    stableOffset: Math.max(answer.stableOffset, nextOffset),
    endOffset: Math.max(answer.endOffset, nextOffset),
  };
}
