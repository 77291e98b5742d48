import type { Duration } from '@rxactly/core';
import { decodeBuffer, encodeToBuffer } from '@rxactly/core/codecs/standalone';
import { CodecError, ConfigError, messageOf } from '@rxactly/core/errors';
import { checkCount, checkName } from '@rxactly/core/options';
import { stateCodec } from '@rxactly/core/state/state-codec';
import { toMillis } from '@rxactly/core/time/duration';
import { createHash } from 'node:crypto';

export interface InboxOptions {
  /** Each inbox has its own ids. */
  readonly name: string;
  /** For how long an id is remembered at least. Make it longer than any repeat can take. */
  readonly keep: Duration;
}

export type InboxId = string | number | bigint;

export interface Once<T> {
  /** If true, the id was done before, and `result` is what the handler gave then. */
  readonly isRepeat: boolean;
  readonly result: T;
}

export function inboxSettingOf({ name, keep }: InboxOptions): { name: string; keepMs: number } {
  const option = `The keep of inbox "${checkName('The name of an inbox', name, false)}"`;
  return { name, keepMs: checkCount(option, toMillis(keep, option)) };
}

const LONE_SURROGATE = /\p{Surrogate}/u;

/** So that ids may have any length, and no collation can take two for one. */
export function hashOf(id: InboxId): string {
  // Each of these would make different ids look the same.
  const isSound = typeof id === 'string' ? id !== '' && !LONE_SURROGATE.test(id) : Number.isSafeInteger(id);
  if (!isSound && typeof id !== 'bigint')
    throw new CodecError('An id must be well-formed text that is not empty, a safe integer or a BigInt.');
  return createHash('sha256').update(String(id)).digest('hex');
}

export function encodeResult(result: unknown): Buffer | null {
  try {
    return result === undefined ? null : encodeToBuffer(stateCodec(), [result]);
  } catch (cause) {
    throw new ConfigError(
      `What the handler of once() returns is stored for repeats, so it must be plain data, or nothing. ${messageOf(cause)}`,
      { cause },
    );
  }
}

export function decodeResult<T>(bytes: Buffer | null): T {
  return bytes ? decodeBuffer(stateCodec<[T]>(), bytes)[0] : (undefined as T);
}
