import type { Duration } from '@rxactly/core';
import { messageOf, OutageError } from '@rxactly/core/errors';
import { checkFunction, checkOptionNames } from '@rxactly/core/options';
import { randomUUID } from 'node:crypto';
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
import type { Query } from './dialect';
import { inStatements, list, raw, type Sql, sql, tuples } from './sql';
import type { SqlStore } from './store';

export interface SqlInboxOptions extends InboxOptions {
  /** How long a call of `once` may take. 30 seconds by default. */
  readonly timeout?: Duration;
}

export interface SqlInbox<Tx> {
  /**
   * Runs the handler in a transaction that also records the id, unless the id is recorded already. A caller that comes
   * while another is at work waits for its outcome. If the handler throws, nothing is recorded.
   */
  once<T>(id: InboxId, handler: (tx: Tx) => T | Promise<T>): Promise<Once<T>>;
  /** Records the items' ids within the transaction that is open on `tx`, and gives the items whose id is new. */
  unseen<T>(tx: Tx, items: readonly T[], idOf: (item: T) => InboxId): Promise<T[]>;
  /** Removes the ids that are past their time, and gives their number. An inbox that is in use does this by itself. */
  expire(): Promise<number>;
}

const EXPIRY_EVERY_MS = 60_000;

export class TableInbox<Tx> implements SqlInbox<Tx> {
  private readonly name: string;
  private readonly keepMs: number;
  private readonly timeoutMs: number;
  private readonly table: Sql;
  private nextExpiry = 0;

  constructor(
    private readonly store: SqlStore<Tx>,
    options: SqlInboxOptions,
  ) {
    checkOptionNames('inbox()', options, ['name', 'keep', 'timeout']);
    ({ name: this.name, keepMs: this.keepMs } = inboxSettingOf(options));
    this.timeoutMs = timeoutOf(options.timeout, `inbox "${this.name}"`);
    this.table = store.tables.inbox;
  }

  async once<T>(id: InboxId, handler: (tx: Tx) => T | Promise<T>): Promise<Once<T>> {
    checkFunction('once()', handler);
    const hash = hashOf(id);
    this.expireNowAndThen();
    return this.store.transaction(
      async ({ tx, query }) => {
        const [row] = await this.claim(query, [hash]);
        if (!row) throw new OutageError(`An id of inbox "${this.name}" could not be read back.`);
        if (!row.isNew) return { isRepeat: true, result: decodeResult<T>(row.result) };
        const result = await handler(tx);
        const bytes = encodeResult(result);
        if (bytes) await query(sql`UPDATE ${this.table} SET result = ${bytes} WHERE ${this.hasIds([hash])}`);
        return { isRepeat: false, result };
      },
      { timeoutMs: this.timeoutMs },
    );
  }

  async unseen<T>(tx: Tx, items: readonly T[], idOf: (item: T) => InboxId): Promise<T[]> {
    checkFunction('unseen()', idOf);
    const hashes = items.map((item) => hashOf(idOf(item)));
    const rows = await this.claim(await this.store.within(tx), [...new Set(hashes)].sort());
    this.expireNowAndThen();
    const fresh = new Set(rows.flatMap(({ hash, isNew }) => (isNew ? hash : [])));
    return items.filter((_, index) => fresh.delete(hashes[index]));
  }

  async expire(): Promise<number> {
    const { dialect } = this.store;
    const isOld = sql`expires_at < ${dialect.now}`;
    const removeSome = async (query: Query): Promise<number> => {
      const { rows } = await query(
        sql`SELECT id_hash FROM ${this.table} WHERE inbox = ${this.name} AND ${isOld} ORDER BY expires_at LIMIT 1000`,
      );
      if (rows.length === 0) return 0;
      // Still old: another process may have removed one meanwhile, and a caller have recorded it anew.
      const hashes = rows.map((row) => row.id_hash);
      return (await query(sql`${dialect.deleteFrom(this.table)} WHERE ${this.hasIds(hashes)} AND ${isOld}`)).count;
    };
    let total = 0;
    for (let count; (count = await this.store.alone(removeSome)) > 0;) total += count;
    return total;
  }

  /** The insert waits for any other transaction that has the id. Its mark then tells whose row it is. */
  private async claim(
    query: Query,
    hashes: string[],
  ): Promise<{ hash: string; isNew: boolean; result: Buffer | null }[]> {
    const { dialect } = this.store;
    const mark = randomUUID();
    const expiry = sql`${dialect.now} + ${raw(String(this.keepMs))}`;
    const found = [];
    for (const part of inStatements(hashes.map((hash) => [this.name, hash, mark, expiry]))) {
      await query(sql`
        INSERT INTO ${this.table} (inbox, id_hash, claim, expires_at) VALUES ${tuples(part)}
        ${dialect.orLock('inbox, id_hash', 'claim')}`);
      const ids = this.hasIds(part.map(([, hash]) => hash));
      found.push(...(await query(sql`SELECT id_hash, claim, result FROM ${this.table} WHERE ${ids}`)).rows);
    }
    return found.map((row) => ({
      hash: row.id_hash as string,
      isNew: row.claim === mark,
      result: row.result as Buffer | null,
    }));
  }

  private hasIds(hashes: readonly unknown[]): Sql {
    return sql`inbox = ${this.name} AND id_hash IN (${list(hashes)})`;
  }

  /** Beside the caller's work, and with no timer, so that an inbox needs no closing. */
  private expireNowAndThen(): void {
    if (Date.now() < this.nextExpiry) return;
    this.nextExpiry = Infinity;
    this.expire()
      .catch((error: unknown) =>
        this.store.logger.warn(`Inbox "${this.name}" keeps its old ids for now: ${messageOf(error)}`),
      )
      .finally(() => (this.nextExpiry = Date.now() + Math.min(this.keepMs, EXPIRY_EVERY_MS)));
  }
}
