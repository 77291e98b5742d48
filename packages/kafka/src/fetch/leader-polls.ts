import { type Chunk, isLogError } from '@rxactly/core/log/index';
import { type FetchCall, type SharedRead, shareReads } from './fetch-call';

/** How long the broker may hold each kind of request while it has nothing. One of each can be in flight. */
const MAX_WAIT_MS = {
  /** For calls that do not wait. */
  prompt: 0,
  /** For all calls that wait. */
  long: 500,
  /** For those that the long poll in flight left without. A request cannot be called back to add them. */
  brief: 10,
};
type Poll = keyof typeof MAX_WAIT_MS;

export type FetchOnce = (reads: readonly SharedRead[], maxWaitMs: number) => Promise<(Chunk | Error)[]>;

/** Turns the calls for one leader into as few requests as will keep none of them waiting. */
export class LeaderPolls {
  /** Oldest first, which is the order in which a broker fills a response. */
  private readonly calls = new Set<FetchCall>();
  private readonly inFlight: Partial<Record<Poll, ReadonlySet<FetchCall>>> = {};
  private isScheduled = false;

  constructor(
    private readonly fetchOnce: FetchOnce,
    /** Takes back a call that found nothing new, since its partition may have another leader by now. */
    private readonly onIdle: (call: FetchCall) => void,
    private readonly onFailure: (call: FetchCall, error: unknown) => void,
  ) {}

  add(call: FetchCall): void {
    call.queue = this.calls.add(call);
    this.schedule();
  }

  /** Waits out the pending microtasks, in which the callers that were just answered call again. */
  private schedule(): void {
    if (this.isScheduled) return;
    this.isScheduled = true;
    queueMicrotask(() => process.nextTick(() => this.dispatch()));
  }

  private dispatch(): void {
    this.isScheduled = false;
    this.start('prompt', (call) => !call.request.wait);
    this.start('long', (call) => call.request.wait);
    this.start('brief', (call) => call.request.wait && !this.inFlight.long?.has(call));
  }

  private start(poll: Poll, takes: (call: FetchCall) => boolean): void {
    if (this.inFlight[poll]) return;
    const reads = shareReads([...this.calls].filter(takes));
    if (reads.length === 0) return;
    this.inFlight[poll] = new Set(reads.flat());
    void this.fetchOnce(reads, MAX_WAIT_MS[poll])
      .catch((error: Error) => reads.map(() => error))
      .then((results) => {
        this.inFlight[poll] = undefined;
        this.deliver(reads, results);
        this.schedule();
      });
  }

  private deliver(reads: readonly SharedRead[], results: readonly (Chunk | Error)[]): void {
    const hasData = results.some(
      (result, index) => 'nextOffset' in result && result.nextOffset > reads[index][0].request.offset,
    );
    for (const [index, read] of reads.entries()) {
      const result = results[index];
      for (const call of read) {
        if (!this.calls.has(call)) continue;
        if ('nextOffset' in result) this.answer(call, result, hasData);
        // A call that shared another's leader epoch is not to blame for it, and asks again.
        else if (call.lastEpoch === read[0].lastEpoch || !isLogError(result, 'out-of-range')) {
          this.calls.delete(call);
          this.onFailure(call, result);
        }
      }
    }
  }

  private answer(call: FetchCall, chunk: Chunk, responseHasData: boolean): void {
    const { offset, wait } = call.request;
    call.pause = undefined;
    if (chunk.nextOffset > offset) return call.resolve(chunk);
    // Other partitions filled the response. This one keeps its place, which is now nearer the front.
    if (responseHasData && chunk.stableOffset > offset) return;
    if (!wait || chunk.endOffset > (call.knownEndOffset ??= chunk.endOffset)) return call.resolve(chunk);
    this.calls.delete(call);
    this.onIdle(call);
  }
}
