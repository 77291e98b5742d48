import { type Chunk, type FetchRequest, LogError } from '@rxactly/core/log/index';
import type { Broker } from '../cluster/broker';
import type { Cluster } from '../cluster/cluster';
import type { Leaders, Route } from '../cluster/leaders';
import { closedError, TransientError } from '../protocol/errors';
import { describePartition, keyOf } from '../protocol/partitions';
import type { FetchCall } from './fetch-call';
import { fetchOnce } from './fetch-once';
import { LeaderPolls } from './leader-polls';

/** Brings each call to its partition's leader, and to the next leader when that one fails. */
export class Fetcher {
  private readonly calls = new Set<FetchCall>();
  private readonly polls = new Map<Broker, LeaderPolls>();

  constructor(
    private readonly cluster: Cluster,
    private readonly leaders: Leaders,
  ) {}

  fetch(request: FetchRequest): Promise<Chunk> {
    return new Promise((resolve, reject) => {
      const { signal, offset, topic, partition } = request;
      if (signal?.aborted) throw closedError();
      if (!Number.isSafeInteger(offset) || offset < 0) {
        const kind = offset < 0 ? 'out-of-range' : 'unusable';
        throw new LogError(kind, `There is no offset ${offset} in ${describePartition(request)}.`, {
          topic,
          partition,
        });
      }
      const abort = (): void => call.reject(closedError());
      const finish = (): void => {
        this.calls.delete(call);
        call.queue?.delete(call);
        signal?.removeEventListener('abort', abort);
      };
      const call: FetchCall = {
        request,
        key: keyOf(request),
        lastEpoch: request.leaderEpoch ?? -1,
        currentLeaderEpoch: -1,
        knownEndOffset: request.knownEndOffset,
        queue: undefined,
        pause: undefined,
        resolve(chunk) {
          finish();
          resolve(chunk);
        },
        reject(error) {
          finish();
          reject(error);
        },
      };
      this.calls.add(call);
      signal?.addEventListener('abort', abort);
      this.place(call);
    });
  }

  close(): void {
    for (const call of this.calls) call.reject(closedError());
  }

  private place(call: FetchCall): void {
    if (!this.calls.has(call)) return;
    const route = this.leaders.known(call.request);
    if (route) return this.enqueue(call, route);
    this.leaders.route(call.request).then(
      (found) => this.enqueue(call, found),
      (error) => this.retry(call, error),
    );
  }

  private enqueue(call: FetchCall, { broker, currentLeaderEpoch }: Route): void {
    if (!this.calls.has(call)) return;
    let polls = this.polls.get(broker);
    if (!polls) {
      polls = new LeaderPolls(
        (reads, maxWaitMs) => fetchOnce(this.cluster, broker, reads, maxWaitMs),
        (idle) => this.place(idle),
        (failed, error) => {
          if (error instanceof TransientError) this.leaders.forget(failed.request.topic);
          this.retry(failed, error);
        },
      );
      this.polls.set(broker, polls);
    }
    call.currentLeaderEpoch = currentLeaderEpoch;
    polls.add(call);
  }

  private retry(call: FetchCall, error: unknown): void {
    if (!this.calls.has(call)) return;
    call.pause ??= this.cluster.retrier.begin();
    call.pause(error).then(() => this.place(call), call.reject);
  }
}
