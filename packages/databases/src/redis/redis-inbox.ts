import type { Duration } from '@rxactly/core';
import { OutageError } from '@rxactly/core/errors';
import { checkCount, checkFunction, checkOptionNames } from '@rxactly/core/options';
import { toMillis } from '@rxactly/core/time/duration';
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Limits, withDeadline } from '../deadline';
import {
  decodeResult,
  encodeResult,
  hashOf,
  type InboxId,
  type InboxOptions,
  inboxSettingOf,
  type Once,
} from '../inbox';
import { timeoutOf } from '../sink';
import { gather, type RedisTransaction } from './commands';
import { FINISH, GIVE_UP, LEASE } from './scripts';
import type { RedisServer } from './server';

export interface RedisInboxOptions extends InboxOptions {
  /** How long an id stays claimed after its holder has fallen silent. 10 seconds by default. */
  readonly lease?: Duration;
  /** How long a call of `once` may take, with its wait for another. 30 seconds by default. */
  readonly timeout?: Duration;
}

type Handler<T> = (tx: RedisTransaction, context: { readonly signal: AbortSignal }) => T | Promise<T>;

export interface RedisInbox {
  /**
   * Claims the id, runs the handler, and records the id in one step with the writes on `tx`. A caller that comes while
   * another is at work waits for its outcome. If that one dies, its lease runs out and the handler runs again.
   */
  once<T>(id: InboxId, handler: Handler<T>): Promise<Once<T>>;
}

const LONGEST_POLL_MS = 200;

export class LeasedInbox implements RedisInbox {
  private readonly name: string;
  private readonly keepMs: number;
  private readonly leaseMs: number;
  private readonly timeoutMs: number;
  private isChecked = false;

  constructor(
    private readonly server: RedisServer,
    options: RedisInboxOptions,
  ) {
    checkOptionNames('inbox()', options, ['name', 'keep', 'lease', 'timeout']);
    ({ name: this.name, keepMs: this.keepMs } = inboxSettingOf(options));
    this.leaseMs = checkCount('lease', toMillis(options.lease ?? '10s', 'lease'), 100);
    this.timeoutMs = timeoutOf(options.timeout, `inbox "${this.name}"`);
  }

  async once<T>(id: InboxId, handler: Handler<T>): Promise<Once<T>> {
    const { server, timeoutMs } = this;
    checkFunction('once()', handler);
    const key = `${server.prefix}inbox:${this.name}:${hashOf(id)}`;
    const token = randomUUID();
    return withDeadline('Redis', { timeoutMs }, async (signal) => {
      const limits = { timeoutMs, signal };
      if (!this.isChecked) await server.refuseEviction(key, /^noeviction/);
      this.isChecked = true;
      for (let pauseMs = 5; ; pauseMs = Math.min(2 * pauseMs, LONGEST_POLL_MS)) {
        let answer = await server.run(LEASE, [key], [token, String(this.leaseMs)], limits);
        if (answer[0] === 'ok') {
          const done = await this.work(key, token, handler, limits);
          if (done.answer[0] === 'ok') return { isRepeat: false, result: done.result };
          answer = done.answer;
        }
        const [state, holder, stored] = answer;
        // The holder is this call if the client has sent the script again, after a lost reply.
        if (state === 'done')
          return { isRepeat: holder !== token, result: decodeResult<T>(stored ? Buffer.from(stored, 'base64') : null) };
        await sleep(pauseMs, undefined, { signal });
      }
    });
  }

  private async work<T>(
    key: string,
    token: string,
    handler: Handler<T>,
    limits: Required<Limits>,
  ): Promise<{ answer: string[]; result: T }> {
    const { server, leaseMs } = this;
    const lost = new AbortController();
    const renew = async (): Promise<void> => {
      const [outcome] = await server.run(LEASE, [key], [token, String(leaseMs)], limits).catch(() => ['ok']);
      if (outcome !== 'ok') lost.abort(new OutageError('Another caller has taken over the id.'));
    };
    const renewals = setInterval(() => void renew(), Math.min(leaseMs / 3, limits.timeoutMs));
    const signal = AbortSignal.any([limits.signal, lost.signal]);
    signal.addEventListener('abort', () => clearInterval(renewals));
    try {
      const { keys, args, result } = await gather([key], (tx) => handler(tx, { signal }));
      const stored = encodeResult(result)?.toString('base64') ?? '';
      return { result, answer: await server.run(FINISH, keys, [token, String(this.keepMs), stored, ...args], limits) };
    } catch (error) {
      clearInterval(renewals);
      // If this fails too, the lease runs out.
      await server.run(GIVE_UP, [key], [token], limits).catch(() => {});
      throw error;
    } finally {
      clearInterval(renewals);
    }
  }
}
