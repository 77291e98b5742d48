import type { ExternalSink, SinkBatch, SinkOutcome, StoredPosition } from '@rxactly/core/external/external';
import type { SinkSetting } from '../sink';
import type { Query } from './dialect';
import { OutboxLog } from './outbox-log';
import { raw, type Sql, sql } from './sql';
import type { SqlStore } from './store';

interface PositionRow {
  readonly topic: string;
  readonly topic_id: string;
  readonly topic_partition: unknown;
  readonly next_offset: unknown;
  readonly owner: string;
}

/** For how long batches go one at a time after two of them have deadlocked. */
const SINGLE_FILE_MS = 60_000;

export class SqlSink<Tx> implements ExternalSink {
  readonly system: string;
  readonly name: string;
  readonly batchSize: number;
  readonly outbox: OutboxLog<Tx>;
  private readonly table: Sql;
  private readonly isOurs: Sql;
  private singleFileUntil = 0;
  private lastInFile: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly store: SqlStore<Tx>,
    private readonly setting: SinkSetting<Tx>,
  ) {
    const { app, name, topics } = setting;
    this.system = store.dialect.system;
    this.name = name;
    this.batchSize = setting.batchSize;
    this.outbox = new OutboxLog(store, { name, storedName: `${app}.${name}`, topics });
    this.table = store.tables.positions;
    this.isOurs = sql`app = ${app} AND sink = ${name}`;
  }

  async positions(): Promise<StoredPosition[]> {
    const { rows } = await this.store.alone((query) =>
      query<PositionRow>(sql`SELECT * FROM ${this.table} WHERE ${this.isOurs} ORDER BY topic, topic_partition`),
    );
    return rows.map((row) => ({
      topic: row.topic,
      topicId: row.topic_id,
      partition: Number(row.topic_partition),
      offset: Number(row.next_offset),
    }));
  }

  claim(owner: string, starts: readonly StoredPosition[]): Promise<number[]> {
    const { app, name, timeoutMs } = this.setting;
    const key = 'app, sink, topic, topic_partition';
    return this.store.transaction(
      async ({ query }) => {
        for (const start of inLockOrder(starts)) {
          await query(sql`
            INSERT INTO ${this.table} (${raw(key)}, topic_id, next_offset, owner)
            VALUES (${app}, ${name}, ${start.topic}, ${start.partition}, ${start.topicId}, ${start.offset}, ${owner})
            ${this.store.dialect.orLock(key, 'owner')}`);
          await query(sql`UPDATE ${this.table} SET owner = ${owner} WHERE ${this.isAt(start)}`);
        }
        return (await this.lock(query, starts)).map((row) => Number(row!.next_offset));
      },
      { timeoutMs },
    );
  }

  /** Batches that meet in the same rows would deadlock again and again, and PostgreSQL takes a second to notice each. */
  write(batch: SinkBatch): Promise<SinkOutcome> {
    if (Date.now() >= this.singleFileUntil) return this.writeNow(batch);
    const written = this.lastInFile.then(() => this.writeNow(batch));
    this.lastInFile = written.catch(() => {});
    return written;
  }

  async reset(): Promise<void> {
    await this.store.alone((query) => query(sql`DELETE FROM ${this.table} WHERE ${this.isOurs}`));
  }

  private writeNow(batch: SinkBatch): Promise<SinkOutcome> {
    const { handle, timeoutMs } = this.setting;
    const onConflict = (): void => void (this.singleFileUntil = Date.now() + SINGLE_FILE_MS);
    return this.store.transaction(
      async ({ tx, query, signal }) => {
        const outcome = await this.advance(query, batch);
        if (outcome === 'written') await this.outbox.insert(query, await handle(batch, tx, signal));
        return outcome;
      },
      { timeoutMs, signal: batch.signal, onConflict },
    );
  }

  /** The lock waits for a commit that is still on its way, so what is read here settles whether that happened. */
  private async advance(query: Query, { owner, from, to }: SinkBatch): Promise<SinkOutcome> {
    const move = (position: StoredPosition, offset: number): ReturnType<Query> =>
      query(sql`
        UPDATE ${this.table} SET next_offset = ${offset}
        WHERE ${this.isAt(position)} AND owner = ${owner} AND next_offset = ${position.offset}`);
    if (from.length === 1 && (await move(from[0], to[0])).count === 1) return 'written';

    const rows = await this.lock(query, from);
    if (rows.some((row) => row?.owner !== owner)) return 'taken';
    const offsets = rows.map((row) => Number(row!.next_offset));
    if (offsets.some((offset, index) => offset !== from[index].offset)) return offsets;
    for (const [index, position] of from.entries()) if (to[index] !== position.offset) await move(position, to[index]);
    return 'written';
  }

  private async lock(query: Query, positions: readonly StoredPosition[]): Promise<(PositionRow | undefined)[]> {
    const found = new Map<StoredPosition, PositionRow>();
    for (const position of inLockOrder(positions)) {
      const { rows } = await query<PositionRow>(
        sql`SELECT * FROM ${this.table} WHERE ${this.isAt(position)} FOR UPDATE`,
      );
      found.set(position, rows[0]);
    }
    return positions.map((position) => found.get(position));
  }

  private isAt({ topic, partition }: StoredPosition): Sql {
    return sql`${this.isOurs} AND topic = ${topic} AND topic_partition = ${partition}`;
  }
}

function inLockOrder(positions: readonly StoredPosition[]): StoredPosition[] {
  return positions.toSorted((a, b) => (a.topic < b.topic ? -1 : 1));
}
