import { NotReady } from '../codecs/codec';
import { ConfigError } from '../errors';
import type { Destinations } from '../output/destinations';
import { OutgoingRecords } from '../output/outgoing-records';
import type { HeadersInit } from '../records/headers';
import type { Tracing } from '../task/tracing';
import type { Clock } from '../time/clock';
import type { Topic } from '../topology/topic';

export interface Message<K, V> {
  readonly key?: K | null;
  readonly value: V;
  /** Now, by default. */
  readonly timestamp?: number | Date;
  readonly headers?: HeadersInit;
}

export type Messages<K, V> = Message<K, V> | readonly Message<K, V>[];

const LARGEST_TRANSACTION_BYTES = 256 << 20;

function listOf<K, V>(messages: Messages<K, V>): readonly Message<K, V>[] {
  return Array.isArray(messages) ? (messages as Message<K, V>[]).slice() : [messages as Message<K, V>];
}

/** The records of one caller's transaction. */
export class Draft {
  readonly records = new OutgoingRecords();
  /** Rejects if any send failed, whether or not the caller looked. */
  staged: Promise<void> = Promise.resolve();
  isOver = false;
  private hasWaited = false;

  constructor(
    private readonly destinations: Destinations,
    private readonly clock: Clock,
    private readonly tracing?: Tracing,
  ) {}

  send<K, V>(topic: Topic<K, V>, messages: Messages<K, V>): Promise<void> {
    if (this.isOver)
      return Promise.reject(new ConfigError('Nothing was sent: the callback of this transaction has returned.'));
    const before = this.staged;
    const own = this.stage(topic, listOf(messages), this.hasWaited ? before : undefined);
    this.staged = before.then(() => own);
    own.catch(() => {});
    this.staged.catch(() => {});
    return own;
  }

  // Runs to its end at once unless a topic or schema has to be looked up, so later changes to a value do not count.
  private async stage(
    topic: Topic,
    messages: readonly Message<unknown, unknown>[],
    after?: Promise<void>,
  ): Promise<void> {
    if (after) await this.waitFor(after);
    for (let index = 0; index < messages.length;) {
      try {
        this.add(topic, messages[index]);
        index++;
      } catch (error) {
        if (!(error instanceof NotReady)) throw error;
        await this.waitFor(error.ready);
      }
    }
  }

  private async waitFor(ready: Promise<unknown>): Promise<void> {
    this.hasWaited = true;
    await ready;
  }

  private add(topic: Topic, message: Message<unknown, unknown>): void {
    if (message?.value === undefined)
      throw new ConfigError(`A message for topic "${topic.name}" needs a value, as in { key, value }.`);
    const { key, value, timestamp = this.clock.now() } = message;
    const headers = this.tracing ? this.tracing.headersToSend(message.headers) : message.headers;
    this.records.addNew(this.destinations.routeTo(topic), { key, value, headers, timestamp: Number(timestamp) });
    if (this.records.byteLength > LARGEST_TRANSACTION_BYTES)
      throw new ConfigError('A transaction may hold at most 256 MiB.');
  }
}
