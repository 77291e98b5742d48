import type { Duration } from '@rxactly/core';
import { CodecError, ConfigError } from '@rxactly/core/errors';
import { checkCount } from '@rxactly/core/options';
import { toMillis } from '@rxactly/core/time/duration';

export type RedisValue = string | number | bigint | Buffer;
type Argument = string | Buffer;

/**
 * Gathers writes, which are applied as one step after the handler returns. Redis cannot roll back, so these are only
 * the commands for which it can be checked beforehand that they will succeed.
 */
export interface RedisTransaction {
  set(key: string, value: RedisValue): void;
  del(key: string): void;
  incrBy(key: string, increment: number): void;
  expire(key: string, after: Duration): void;
  hSet(key: string, fields: Readonly<Record<string, RedisValue>>): void;
  hDel(key: string, field: string): void;
  hIncrBy(key: string, field: string, increment: number): void;
  sAdd(key: string, member: RedisValue): void;
  sRem(key: string, member: RedisValue): void;
  zAdd(key: string, score: number, member: RedisValue): void;
  zIncrBy(key: string, increment: number, member: RedisValue): void;
  zRem(key: string, member: RedisValue): void;
  lPush(key: string, element: RedisValue): void;
  rPush(key: string, element: RedisValue): void;
  lTrim(key: string, start: number, stop: number): void;
  xAdd(key: string, fields: Readonly<Record<string, RedisValue>>): void;
}

/** What a script gets: each command is its name, its key's number in `keys`, its number of arguments, and those. */
export interface Commands {
  readonly keys: string[];
  readonly args: Argument[];
}

/** Lua can pass only some thousand arguments to a command. */
const MOST_STREAM_FIELDS = 1000;

/** Runs the handler, and gives its commands. The script's own keys come first. */
export async function gather<T>(
  ownKeys: readonly string[],
  handler: (tx: RedisTransaction) => T | Promise<T>,
): Promise<Commands & { result: T }> {
  const numbers = new Map(ownKeys.map((key, index) => [key, String(index + 1)]));
  const args: Argument[] = [];
  let isOver = false;
  const add = (name: string, key: string, ...rest: RedisValue[]): void => {
    if (isOver) throw new ConfigError('This transaction has ended, so it takes no more commands.');
    if (typeof key !== 'string') throw new CodecError(`The key of ${name} must be text, but is ${typeof key}.`);
    const values = rest.map(argumentOf);
    if (!numbers.has(key)) numbers.set(key, String(numbers.size + 1));
    args.push(name, numbers.get(key)!, String(values.length), ...values);
  };
  try {
    const result = await handler({
      set: (key, value) => add('SET', key, value),
      del: (key) => add('DEL', key),
      incrBy: (key, increment) => add('INCRBY', key, whole(increment)),
      expire: (key, after) => add('PEXPIRE', key, checkCount('The time of expire()', toMillis(after, 'expire()'))),
      hSet: (key, fields) => fieldsOf(fields).forEach(([field, value]) => add('HSET', key, field, value)),
      hDel: (key, field) => add('HDEL', key, field),
      hIncrBy: (key, field, increment) => add('HINCRBY', key, field, whole(increment)),
      sAdd: (key, member) => add('SADD', key, member),
      sRem: (key, member) => add('SREM', key, member),
      zAdd: (key, score, member) => add('ZADD', key, scoreOf(score), member),
      zIncrBy: (key, increment, member) => add('ZINCRBY', key, scoreOf(increment), member),
      zRem: (key, member) => add('ZREM', key, member),
      lPush: (key, element) => add('LPUSH', key, element),
      rPush: (key, element) => add('RPUSH', key, element),
      lTrim: (key, start, stop) => add('LTRIM', key, whole(start), whole(stop)),
      xAdd(key, fields) {
        const pairs = fieldsOf(fields);
        if (pairs.length === 0 || pairs.length > MOST_STREAM_FIELDS)
          throw new CodecError(`An entry of a stream needs 1 to ${MOST_STREAM_FIELDS} fields.`);
        add('XADD', key, '*', ...pairs.flat());
      },
    });
    return { keys: [...numbers.keys()], args, result };
  } finally {
    isOver = true;
  }
}

function argumentOf(value: RedisValue): Argument {
  if (typeof value === 'string' || Buffer.isBuffer(value)) return value;
  if (typeof value === 'bigint' || Number.isFinite(value)) return String(value);
  throw new CodecError('A value for Redis must be text, a finite number, a BigInt or a Buffer.');
}

function fieldsOf(fields: Readonly<Record<string, RedisValue>>): [string, Argument][] {
  if (typeof fields !== 'object' || fields === null) throw new CodecError('Expected an object of fields.');
  return Object.entries(fields).map(([field, value]) => [field, argumentOf(value)]);
}

function whole(value: number): number {
  if (Number.isSafeInteger(value)) return value;
  throw new CodecError('An increment or an index for Redis must be a safe integer.');
}

function scoreOf(value: number): number {
  if (Number.isFinite(value)) return value;
  throw new CodecError('A score for Redis must be a finite number.');
}
