import { messageOf, OutcomeUnknownError, RxactlyError } from '../errors';
import { isLogError, type Log, type LogProducer } from '../log';
import type { Destinations } from '../output/destinations';
import { OutgoingRecords } from '../output/outgoing-records';
import { TRANSACTION_TIMEOUT_MS } from '../runtime/platform';
import { Fifo } from '../task/fifo';
import type { Tracing } from '../task/tracing';
import type { Clock } from '../time/clock';
import type { Topic } from '../topology/topic';
import { Draft, type Messages } from './draft';

export interface Transaction {
  /** Adds records. Nothing reaches Kafka until the callback has returned. Awaiting this is optional. */
  send<K, V>(topic: Topic<K, V>, messages: NoInfer<Messages<K, V>>): Promise<void>;
}

interface Request {
  readonly records: OutgoingRecords;
  readonly resolve: () => void;
  readonly reject: (error: unknown) => void;
}

/** Callers that arrive together share a transaction of up to this size. */
const SHARED_BYTES = 8 << 20;
const ATTEMPTS = 3;
const METADATA_MS = 3000;

/** Atomic sends from outside a topology, on a producer of their own. */
export class Sender {
  private producer: LogProducer | undefined;
  private readonly waiting = new Fifo<Request>();
  private readonly unsettled = new Set<Promise<unknown>>();
  private isSending = false;
  private isClosed = false;
  /** Callers take their places in the order in which their callbacks returned, also if one has to look up a topic. */
  private lastInLine: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly log: Log,
    private readonly clock: Clock,
    private readonly destinations: Destinations,
    private readonly transactionalId: string,
    /** Resolves when records may go out. */
    private readonly gate: () => Promise<unknown>,
    private readonly tracing?: Tracing,
  ) {}

  async transaction<T>(work: (transaction: Transaction) => T | PromiseLike<T>): Promise<T> {
    const draft = new Draft(this.destinations, this.clock, this.tracing);
    let result: T;
    try {
      result = await work({ send: (topic, messages) => draft.send(topic, messages) });
    } finally {
      draft.isOver = true;
    }
    await this.submit(draft);
    return result;
  }

  send<K, V>(topic: Topic<K, V>, messages: Messages<K, V>): Promise<void> {
    const draft = new Draft(this.destinations, this.clock, this.tracing);
    void draft.send(topic, messages);
    return this.submit(draft);
  }

  /** Refuses new sends, and resolves when those under way have ended. */
  async close(): Promise<void> {
    this.isClosed = true;
    await Promise.all(this.unsettled);
  }

  private submit(draft: Draft): Promise<void> {
    if (this.isClosed) return Promise.reject(new RxactlyError('Nothing was sent: the app has been stopped.'));
    const committed = new Promise<void>((resolve, reject) => {
      this.lastInLine = this.lastInLine
        .then(() => draft.staged)
        .then(() => {
          if (draft.records.byteLength === 0) return resolve();
          this.waiting.push({ records: draft.records, resolve, reject });
          if (!this.isSending) void this.sendWaiting();
        }, reject);
    });
    const settled: Promise<unknown> = committed.catch(() => {}).then(() => this.unsettled.delete(settled));
    this.unsettled.add(settled);
    // A promise of its own, so that a caller who ignores a failure gets an unhandled rejection.
    return committed.then();
  }

  private async sendWaiting(): Promise<void> {
    this.isSending = true;
    await new Promise<void>((resolve) => this.clock.soon(resolve));
    while (this.waiting.size > 0) {
      await this.gate();
      const requests: Request[] = [];
      for (let bytes = 0; bytes < SHARED_BYTES && this.waiting.size > 0; bytes += requests.at(-1)!.records.byteLength) {
        requests.push(this.waiting.shift()!);
      }
      await this.settle(requests);
      await this.destinations.refreshIfOlderThan(METADATA_MS).catch(() => {}); // the next send reports the outage
    }
    this.isSending = false;
  }

  private async settle(requests: readonly Request[]): Promise<void> {
    try {
      await this.commit(requests);
      for (const { resolve } of requests) resolve();
    } catch (error) {
      // One caller's record or topic may be to blame, and the others must not fail for it.
      if (requests.length > 1 && isLogError(error, 'too-large', 'invalid-record', 'denied', 'topic-changed')) {
        for (const request of requests) await this.settle([request]);
      } else for (const { reject } of requests) reject(error);
    }
  }

  private async commit(requests: readonly Request[]): Promise<void> {
    const outgoing = requests.length === 1 ? requests[0].records : new OutgoingRecords();
    if (requests.length > 1) for (const { records } of requests) outgoing.absorb(records);
    const batches = outgoing.batches();
    for (let attempt = 1; ; attempt++) {
      let isEnding = false;
      try {
        if (!this.producer || this.producer.isSpent) await this.renew();
        await this.producer!.produce(batches);
        isEnding = true;
        return await this.producer!.end('commit');
      } catch (cause) {
        // A new epoch ends the transaction that is left open, which would block readers until its timeout.
        if (this.producer) await this.renew().catch(() => {});
        if (isEnding && isLogError(cause, 'outcome-unknown', 'closed')) {
          throw new OutcomeUnknownError(
            `The records may or may not have been committed: ${messageOf(cause)} Sending them again is safe only if their readers dedupe.`,
            { cause },
          );
        }
        if (attempt === ATTEMPTS || !this.producer || !isLogError(cause, 'fenced', 'unavailable', 'unexpected'))
          throw cause;
      }
    }
  }

  private async renew(): Promise<void> {
    this.producer = undefined;
    this.producer = await this.log.producer(this.transactionalId, TRANSACTION_TIMEOUT_MS);
  }
}
