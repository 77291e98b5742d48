import type { Topic } from '@rxactly/core';
import { IntegrityError } from '@rxactly/core/errors';
import type { Outbox, OutboxPage, OutboxRecord, OutboxState, RelayIdentity } from '@rxactly/core/external/external';
import { sizeOf } from '@rxactly/core/external/outbox-record';
import { murmur2 } from '@rxactly/core/records/partitioners';
import { headersFromText, headersToText } from '../stored-headers';
import type { Query, Row } from './dialect';
import { inStatements, list, raw, type Sql, sql, tuples } from './sql';
import type { SqlStore } from './store';

export interface OutboxSetting {
  readonly name: string;
  /** A sink's has its topology's name before its own. */
  readonly storedName: string;
  readonly topics: readonly Topic[];
  readonly pollMs?: number;
}

const PAGE_ROWS = raw('2000');
const PAGE_BYTES = 4 << 20;
/** Bounds the table of locks. Keys that share one only wait for each other. */
const BUCKETS = 1 << 20;

/**
 * Ids are taken before a commit, so a row can appear below one that is published already. The relay therefore never
 * goes by id: it gives the rows that it can see their positions, in a transaction, and publishes by those.
 */
export class OutboxLog<Tx> implements Outbox {
  readonly system: string;
  readonly name: string;
  readonly topics: readonly Topic[];
  readonly pollMs: number;
  private readonly storedName: string;
  private readonly table: Sql;
  private readonly relays: Sql;
  private readonly isOurs: Sql;

  constructor(
    protected readonly store: SqlStore<Tx>,
    { name, storedName, topics, pollMs = 100 }: OutboxSetting,
  ) {
    this.system = store.dialect.system;
    this.name = name;
    this.topics = topics;
    this.pollMs = pollMs;
    this.storedName = storedName;
    this.table = store.tables.outbox;
    this.relays = store.tables.relays;
    this.isOurs = sql`outbox = ${storedName}`;
  }

  /** Each key is locked before its rows get their ids, so that a key's ids are in the order of its commits. */
  async insert(query: Query, records: readonly OutboxRecord[]): Promise<void> {
    const { dialect, tables } = this.store;
    const seed = murmur2(Buffer.from(this.storedName), 0, this.storedName.length);
    const buckets = new Set(records.flatMap(({ key }) => (key ? (seed ^ murmur2(key, 0, key.length)) % BUCKETS : [])));
    const orLock = dialect.orLock('bucket', 'bucket');
    for (const part of inStatements([...buckets].sort((a, b) => a - b).map((one) => [one])))
      await query(sql`INSERT INTO ${tables.locks} (bucket) VALUES ${tuples(part)} ${orLock}`);

    const rows = records.map((record) => {
      const { topic, key, value, headers, timestamp } = record;
      return [this.storedName, topic, key, value, headersToText(headers), timestamp, sizeOf(record)];
    });
    for (const part of inStatements(rows)) {
      await query(sql`
        INSERT INTO ${this.table} (outbox, topic, record_key, record_value, record_headers, record_time, record_bytes)
        VALUES ${tuples(part)}`);
    }
  }

  open({ topic, topicId }: RelayIdentity): Promise<OutboxState> {
    return this.store.transaction(async ({ query }) => {
      await query(sql`
        INSERT INTO ${this.relays} (outbox, topic, topic_id, log_start, log_end) VALUES (${this.storedName}, '', '', 0, 0)
        ${this.store.dialect.orLock('outbox', 'topic')}`);
      await query(
        sql`UPDATE ${this.relays} SET topic = ${topic}, topic_id = ${topicId} WHERE ${this.isOurs} AND topic = ''`,
      );
      return this.state(query, raw('FOR UPDATE'));
    });
  }

  async read(position: number): Promise<OutboxPage> {
    const [before, hasNew] = await this.store.alone(async (query) => {
      const range = await this.state(query);
      return [range, range.end === position && (await this.rowsAt(query, raw('= -1'), raw('1'))).length > 0] as const;
    });
    const end = hasNew ? await this.store.transaction(({ query }) => this.givePositions(query, position)) : before.end;
    if (end <= position) return { start: before.start, end, records: [] };

    return this.store.alone(async (query) => {
      const page = firstPageOf(await this.rowsAt(query, sql`BETWEEN ${position} AND ${end - 1}`));
      const { rows } = await query(sql`
        SELECT * FROM ${this.table}
        WHERE ${this.isOurs} AND log_position BETWEEN ${position} AND ${Number(page.at(-1)?.log_position ?? -1)}
        ORDER BY log_position`);
      const after = await this.state(query);
      return { start: after.start, end: Math.min(end, after.end), records: rows.map(recordOf) };
    });
  }

  async remove(position: number): Promise<void> {
    const { store, table } = this;
    await store.alone((query) =>
      query(
        sql`UPDATE ${this.relays} SET log_start = ${position} WHERE ${this.isOurs} AND log_start < ${position} AND log_end >= ${position}`,
      ),
    );
    const removePage = async (query: Query): Promise<boolean> => {
      const ids = idsOf(await this.rowsAt(query, sql`BETWEEN 0 AND ${position - 1}`));
      if (ids.length > 0) await query(sql`${store.dialect.deleteFrom(table)} WHERE id IN (${list(ids)})`);
      return ids.length > 0;
    };
    while (await store.alone(removePage));
  }

  async isEmpty(): Promise<boolean> {
    return (await this.store.alone((query) => this.rowsAt(query, raw('>= -1'), raw('1')))).length === 0;
  }

  async reset(): Promise<void> {
    await this.store.alone((query) =>
      query(sql`UPDATE ${this.relays} SET topic = '', topic_id = '' WHERE ${this.isOurs}`),
    );
  }

  /** Gives the new end. A zombie may do this too: the lock puts all in one order, and positions never change. */
  private async givePositions(query: Query, expectedEnd: number): Promise<number> {
    const { end } = await this.state(query, raw('FOR UPDATE'));
    const ids = end === expectedEnd ? idsOf(firstPageOf(await this.rowsAt(query, raw('= -1')))) : [];
    if (ids.length === 0) return end;
    const shift = end - ids[0];
    const newEnd = ids.at(-1)! + shift + 1;
    await query(sql`
      UPDATE ${this.table} ${this.store.dialect.byPrimaryKey} SET log_position = id + ${shift} WHERE id IN (${list(ids)})`);
    await query(sql`UPDATE ${this.relays} SET log_end = ${newEnd} WHERE ${this.isOurs}`);
    return newEnd;
  }

  private async rowsAt(query: Query, condition: Sql, limit = PAGE_ROWS): Promise<Row[]> {
    const { rows } = await query(sql`
      SELECT id, log_position, record_bytes FROM ${this.table} WHERE ${this.isOurs} AND log_position ${condition}
      ORDER BY log_position, id LIMIT ${limit}`);
    return rows;
  }

  private async state(query: Query, lock = raw('')): Promise<OutboxState> {
    const [row] = (await query(sql`SELECT * FROM ${this.relays} WHERE ${this.isOurs} ${lock}`)).rows;
    if (!row) throw new IntegrityError(`${this.system} has lost the relay's row for outbox "${this.name}".`);
    const relay = { topic: row.topic as string, topicId: row.topic_id as string };
    return { relay, start: Number(row.log_start), end: Number(row.log_end) };
  }
}

function firstPageOf(rows: Row[]): Row[] {
  let bytes = 0;
  const last = rows.findIndex((row) => (bytes += Number(row.record_bytes)) >= PAGE_BYTES);
  return last < 0 ? rows : rows.slice(0, last + 1);
}

function idsOf(rows: Row[]): number[] {
  return rows.map(({ id }) => Number(id));
}

function recordOf(row: Row): OutboxPage['records'][number] {
  return {
    position: Number(row.log_position),
    topic: row.topic as string,
    key: row.record_key as Buffer | null,
    value: row.record_value as Buffer | null,
    headers: headersFromText(row.record_headers as string | null),
    timestamp: Number(row.record_time),
  };
}
