import type { ExternalSink, SinkBatch, SinkOutcome, StoredPosition } from '@rxactly/core/external/external';
import { withDeadline } from '../deadline';
import type { SinkSetting } from '../sink';
import { gather, type RedisTransaction } from './commands';
import { RedisOutbox, recordToText } from './redis-outbox';
import { CLAIM, DELETE, POSITIONS, WRITE } from './scripts';
import type { RedisServer } from './server';

const fieldOf = ({ topic, partition }: StoredPosition): string => `${topic}/${partition}`;
const offsetIn = (value: string): number => Number(value.split(' ')[1]);

export class RedisSink implements ExternalSink {
  readonly system = 'Redis';
  readonly name: string;
  readonly batchSize: number;
  readonly outbox: RedisOutbox;
  private readonly key: string;

  constructor(
    private readonly server: RedisServer,
    private readonly setting: SinkSetting<RedisTransaction>,
  ) {
    const { app, name, topics } = setting;
    const stem = `${server.prefix}sink:${app}:${name}`;
    this.name = name;
    this.batchSize = setting.batchSize;
    this.key = `${stem}:positions`;
    this.outbox = new RedisOutbox(server, name, topics, [`${stem}:outbox`, `${stem}:relay`]);
  }

  async positions(): Promise<StoredPosition[]> {
    const [, ...entries] = await this.server.run(POSITIONS, [this.key]);
    return entries.flatMap((field, index) => {
      const [topic, partition] = field.split('/');
      if (index % 2 === 1 || partition === undefined) return [];
      const value = entries[index + 1];
      return { topic, partition: Number(partition), topicId: value.split(' ')[0], offset: offsetIn(value) };
    });
  }

  async claim(owner: string, starts: readonly StoredPosition[]): Promise<number[]> {
    await this.server.refuseEviction(this.key, /^(?:noeviction|volatile-)/);
    const args = starts.flatMap((start) => [fieldOf(start), `${start.topicId} ${start.offset}`]);
    const [, ...values] = await this.server.run(CLAIM, [this.key], [owner, ...args]);
    return values.map(offsetIn);
  }

  async write(batch: SinkBatch): Promise<SinkOutcome> {
    const { owner, from, to } = batch;
    const limits = { timeoutMs: this.setting.timeoutMs, signal: batch.signal };
    const { keys, args, result } = await withDeadline(this.system, limits, (signal) =>
      gather([this.key, this.outbox.keys[0]], (tx) => this.setting.handle(batch, tx, signal)),
    );
    const valueOf = ({ topicId }: StoredPosition, offset: number): string => `${topicId} ${offset} ${owner}`;
    const moves = from.flatMap((old, index) => [fieldOf(old), valueOf(old, old.offset), valueOf(old, to[index])]);
    const all = [String(from.length), String(result.length), ...moves, ...result.map(recordToText), ...args];
    const [outcome, ...values] = await this.server.run(WRITE, keys, all, limits);
    if (outcome === 'ok') return 'written';
    if (values.some((value) => !value.endsWith(` ${owner}`))) return 'taken';
    const offsets = values.map(offsetIn);
    // A client may send a script again by itself, after a lost reply.
    return offsets.every((offset, index) => offset === to[index]) ? 'written' : offsets;
  }

  async reset(): Promise<void> {
    await this.server.run(DELETE, [this.key]);
  }
}
