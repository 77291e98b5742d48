import type { Duration, Topic } from '@rxactly/core';
import type { Message, Messages } from '@rxactly/core/app/draft';
import { NotReady } from '@rxactly/core/codecs/codec';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import type { Outbox, OutboxRecord } from '@rxactly/core/external/external';
import { outboxRecordOf, sizeOf } from '@rxactly/core/external/outbox-record';
import { checkCount, checkName, checkOptionNames } from '@rxactly/core/options';
import { prepareCodec, prepareCodecs } from '@rxactly/core/output/destinations';
import { toMillis } from '@rxactly/core/time/duration';
import type { Codecs } from '@rxactly/core/topology/topic';
import { checkTopics } from '../sink';
import { OutboxLog } from './outbox-log';
import type { SqlStore } from './store';

export interface OutboxOptions {
  readonly name: string;
  /** The topics that it takes records for. */
  readonly topics: readonly Topic[];
  /** The relay's longest wait between two looks at an empty outbox. 100 ms by default. */
  readonly pollInterval?: Duration;
  /** Larger records are refused. 1,000,000 by default, which fits a topic with Kafka's default settings. */
  readonly maxRecordBytes?: number;
}

/** Give it to `publish` in one topology. */
export interface SqlOutbox<Tx> extends Outbox {
  /**
   * Adds records within the transaction that is open on `tx`. They are published if it commits. Other transactions
   * that add records of the same keys wait until it ends.
   */
  add<K, V>(tx: Tx, topic: Topic<K, V>, messages: NoInfer<Messages<K, V>>): Promise<void>;
}

export class SharedOutbox<Tx> extends OutboxLog<Tx> implements SqlOutbox<Tx> {
  private readonly maxRecordBytes: number;
  private readonly prepared = new WeakMap<Topic, Codecs<unknown, unknown>>();

  constructor(store: SqlStore<Tx>, options: OutboxOptions) {
    checkOptionNames('outbox()', options, ['name', 'topics', 'pollInterval', 'maxRecordBytes']);
    const name = checkName('The name of an outbox', options.name, false);
    const topics = checkTopics(`The topics of outbox "${name}"`, options.topics);
    const pollMs = checkCount('pollInterval', toMillis(options.pollInterval ?? 100, 'pollInterval'));
    super(store, { name, storedName: name, topics, pollMs });
    this.maxRecordBytes = checkCount('maxRecordBytes', options.maxRecordBytes ?? 1_000_000);
  }

  async add<K, V>(tx: Tx, topic: Topic<K, V>, messages: Messages<K, V>): Promise<void> {
    if (!this.topics.some(({ name }) => name === topic?.name))
      throw new ConfigError(`Add topic "${topic?.name}" to the topics of outbox "${this.name}".`);
    const records = await this.encode(topic, [messages].flat());
    await this.insert(await this.store.within(tx), records);
  }

  private async encode(topic: Topic, messages: Message<unknown, unknown>[]): Promise<OutboxRecord[]> {
    const codecs = this.prepared.get(topic) ?? (await prepareCodecs(prepareCodec, topic, topic.name, 'write'));
    this.prepared.set(topic, codecs);
    try {
      return messages.map((message) => this.checked(outboxRecordOf(topic.name, codecs, message, Date.now())));
    } catch (error) {
      if (!(error instanceof NotReady)) throw error;
      await error.ready;
      return this.encode(topic, messages);
    }
  }

  /** Once it has committed, a record that Kafka refuses would hold up all behind it. */
  private checked(record: OutboxRecord): OutboxRecord {
    if (sizeOf(record) <= this.maxRecordBytes) return record;
    throw new CodecError(
      `The record takes ${sizeOf(record)} bytes, but the maxRecordBytes of outbox "${this.name}" is ${this.maxRecordBytes}.`,
    );
  }
}
