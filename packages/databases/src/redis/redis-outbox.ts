import type { Topic } from '@rxactly/core';
import type { Outbox, OutboxPage, OutboxRecord, OutboxState, RelayIdentity } from '@rxactly/core/external/external';
import { fromBase64, headersFromText, headersToText, toBase64 } from '../stored-headers';
import { COUNT_OUTBOX, OPEN_OUTBOX, READ_OUTBOX, RESET_OUTBOX, TRIM_OUTBOX } from './scripts';
import type { RedisServer } from './server';

type Stored = [topic: string, timestamp: number, key: string | null, value: string | null, headers: string | null];

const PAGE_RECORDS = '200';

/**
 * What a Redis sink publishes: a list, whose first record has the position `start`. Only the relay moves `end`. If the
 * sink did, writing again what Redis had lost would hide the loss.
 */
export class RedisOutbox implements Outbox {
  readonly system = 'Redis';
  readonly pollMs = 100;

  constructor(
    private readonly server: RedisServer,
    readonly name: string,
    readonly topics: readonly Topic[],
    readonly keys: readonly [records: string, relay: string],
  ) {}

  async open(own: RelayIdentity): Promise<OutboxState> {
    const [, start, end, relay] = await this.server.run(OPEN_OUTBOX, this.keys, [`${own.topic} ${own.topicId}`]);
    const [topic, topicId] = relay.split(' ');
    return { start: Number(start), end: Number(end), relay: { topic, topicId } };
  }

  async read(position: number): Promise<OutboxPage> {
    const [, start, end, ...records] = await this.server.run(READ_OUTBOX, this.keys, [String(position), PAGE_RECORDS]);
    return {
      start: Number(start),
      end: Number(end),
      records: records.map((text, index) => recordFromText(text, position + index)),
    };
  }

  async remove(position: number): Promise<void> {
    await this.server.run(TRIM_OUTBOX, this.keys, [String(position)]);
  }

  async isEmpty(): Promise<boolean> {
    return (await this.server.run(COUNT_OUTBOX, this.keys))[1] === '0';
  }

  async reset(): Promise<void> {
    await this.server.run(RESET_OUTBOX, this.keys);
  }
}

export function recordToText({ topic, timestamp, key, value, headers }: OutboxRecord): string {
  return JSON.stringify([topic, timestamp, toBase64(key), toBase64(value), headersToText(headers)] satisfies Stored);
}

function recordFromText(text: string, position: number): OutboxPage['records'][number] {
  const [topic, timestamp, key, value, headers] = JSON.parse(text) as Stored;
  return {
    position,
    topic,
    timestamp,
    key: fromBase64(key),
    value: fromBase64(value),
    headers: headersFromText(headers),
  };
}
