import type { Operator } from '@rxactly/core';
import { ConfigError } from '@rxactly/core/errors';
import { checkOptionNames } from '@rxactly/core/options';
import type { Lazy } from '../lazy';
import { type SinkHandler, sinkOperator, type SinkOptions } from '../sink';
import type { RedisTransaction } from './commands';
import { LeasedInbox, type RedisInbox, type RedisInboxOptions } from './redis-inbox';
import { RedisSink } from './redis-sink';
import { type RedisClient, RedisServer } from './server';

export type { InboxId, Once } from '../inbox';
export type { SinkContext, SinkHandler, SinkOptions } from '../sink';
export type { RedisTransaction, RedisValue } from './commands';
export type { RedisClient, RedisInbox, RedisInboxOptions };

export interface RedisOptions {
  /** Begins rxactly's own keys: `'rxactly:'` by default. In a cluster, give it the hash tag that your keys have. */
  readonly prefix?: string;
}

export interface RedisDatabase {
  /**
   * Ends a pipe. The writes on `tx` are applied in one step with the position in the input.
   *
   * @example
   * cache.sink({ name: 'totals' }, (records, tx) => {
   *   for (const { value } of records) tx.hIncrBy('totals', value.account, value.cents);
   * })
   */
  sink<K, V>(options: SinkOptions<V>, handler: SinkHandler<K, V, RedisTransaction>): Operator<K, V, never, never>;
  inbox(options: RedisInboxOptions): RedisInbox;
}

/**
 * Sinks and inboxes in Redis, on a client of `redis` or `ioredis` that stays yours to connect and to close.
 *
 * @example const cache = redis(await createClient({ url }).connect());
 */
export function redis(client: Lazy<RedisClient>, options: RedisOptions = {}): RedisDatabase {
  checkOptionNames('redis()', options, ['prefix']);
  const { prefix = 'rxactly:' } = options;
  if (typeof prefix !== 'string') throw new ConfigError('The prefix of redis() must be text.');
  const server = new RedisServer(client, prefix);
  return {
    sink: (sinkOptions, handler) => sinkOperator(sinkOptions, handler, (setting) => new RedisSink(server, setting)),
    inbox: (inboxOptions) => new LeasedInbox(server, inboxOptions),
  };
}
