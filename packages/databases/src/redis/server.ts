import { ConfigError, IntegrityError, messageOf, OutageError } from '@rxactly/core/errors';
import { DEFAULT_TIMEOUT_MS, type Limits, withDeadline } from '../deadline';
import { type Lazy, resolverOf } from '../lazy';
import { MEMORY } from './scripts';

/** A client or a cluster of `redis` or `ioredis`. */
export interface RedisClient {
  eval(...args: never[]): Promise<unknown>;
}

type Arguments = readonly (string | Buffer)[];
type Evaluate = (script: string, keys: readonly string[], args: Arguments) => Promise<unknown>;

const SET_UP_WRONGLY =
  /^(?:NOAUTH|WRONGPASS|NOPERM|CROSSSLOT|WRONGTYPE|ERR unknown command|ERR ACL|ERR The user executing)/;

/** Runs rxactly's scripts on the user's client, and turns what all of them may answer into errors. */
export class RedisServer {
  private readonly evaluate: () => Evaluate;

  constructor(
    client: Lazy<RedisClient>,
    readonly prefix: string,
  ) {
    this.evaluate = resolverOf(client, evaluatorOf);
  }

  async run(
    script: string,
    keys: readonly string[],
    args: Arguments = [],
    limits: Limits = { timeoutMs: DEFAULT_TIMEOUT_MS },
  ): Promise<string[]> {
    const evaluate = this.evaluate();
    const reply = await withDeadline('Redis', limits, () =>
      evaluate(script, keys, args).catch((cause: unknown) => {
        const message = `Redis: ${messageOf(cause)}`;
        throw new (SET_UP_WRONGLY.test(messageOf(cause)) ? ConfigError : OutageError)(message, { cause });
      }),
    );
    const answer = (reply as unknown[]).map(String);
    const [outcome, command, reason] = answer;
    if (outcome === 'refused') throw new Error(`Redis would refuse ${command}: its key ${reason}.`);
    if (outcome === 'denied') throw new ConfigError(`This user of Redis may not run ${command} on that key.`);
    if (outcome === 'later-format')
      throw new ConfigError(`Key "${keys[0]}" in Redis is of a later release of rxactly. Upgrade this one.`);
    if (outcome === 'unfinished') {
      throw new IntegrityError(
        `Redis failed halfway through the writes that key "${keys[0]}" guards, and cannot undo them. ` +
          'Repair the data, and clear the mark as the page on Redis in the manual describes.',
      );
    }
    return answer;
  }

  /** `spares` matches the eviction policies that would leave the key alone. */
  async refuseEviction(key: string, spares: RegExp): Promise<void> {
    const [, info] = await this.run(MEMORY, [key]);
    const policy = /^maxmemory_policy:(\S+)/m.exec(info)?.[1];
    if (!policy || spares.test(policy) || /^maxmemory:0\s/m.test(info)) return;
    throw new ConfigError(`Redis has maxmemory-policy ${policy}, so it may forget what is done. Set it to noeviction.`);
  }
}

function evaluatorOf(client: RedisClient): Evaluate {
  if (typeof client?.eval !== 'function') throw new ConfigError('redis() needs a client of redis or ioredis.');
  const events = client as Partial<NodeJS.EventEmitter>;
  // With no listener, a lost connection ends the process. The commands that it fails are what counts.
  if (events.listenerCount?.('error') === 0) events.on?.('error', () => {});
  const evaluate = client.eval.bind(client) as (...args: unknown[]) => Promise<unknown>;
  if ('defineCommand' in client) return (script, keys, args) => evaluate([script, keys.length, ...keys, ...args]);
  return async (script, keys, args) => evaluate(script, { keys, arguments: args });
}
