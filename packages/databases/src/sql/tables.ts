import { ConfigError } from '@rxactly/core/errors';
import { type Dialect, qualified, type Query, type TableDefinition, type TableName } from './dialect';
import { raw, type Sql, sql } from './sql';
import type { Transactions } from './transactions';

export interface TableOptions {
  /** Begins the names of rxactly's tables. `'rxactly_'` by default. */
  readonly tablePrefix?: string;
  /** Where they are: a schema in PostgreSQL, a database in MySQL. By default, the connection's. */
  readonly schema?: string;
  /** Set it to false if your migrations create them. */
  readonly createTables?: boolean;
}

const VERSION = 1;
/** PostgreSQL cuts names short at 63 bytes. */
const LONGEST_PREFIX = 40;

/** rxactly's own tables. docs/database-formats.md describes them. */
export class Tables<Tx> {
  readonly format: Sql;
  readonly positions: Sql;
  readonly inbox: Sql;
  readonly outbox: Sql;
  readonly relays: Sql;
  readonly locks: Sql;
  private readonly prefix: string;
  private isReady = false;
  private preparing: Promise<void> | undefined;

  constructor(
    private readonly dialect: Dialect<Tx>,
    private readonly transactions: Transactions<Tx>,
    private readonly options: TableOptions,
  ) {
    this.prefix = options.tablePrefix ?? 'rxactly_';
    if (typeof this.prefix !== 'string' || Buffer.byteLength(this.prefix) > LONGEST_PREFIX)
      throw new ConfigError(`tablePrefix must be text of at most ${LONGEST_PREFIX} bytes.`);
    [this.format, this.positions, this.inbox, this.outbox, this.relays, this.locks] = [
      ...['format', 'positions', 'inbox', 'outbox', 'outbox_relays', 'outbox_locks'],
    ].map((name) => raw(qualified(dialect, this.named(name))));
  }

  /** They may be run again, and the version comes last. */
  get statements(): string[] {
    const { dialect, format } = this;
    const keep = dialect.orLock('version', 'version');
    return [
      ...this.definitions().flatMap((definition) => dialect.createTable(definition)),
      `INSERT INTO ${format.texts[0]} (version) VALUES (${VERSION}) ${keep.texts[0]}`,
    ];
  }

  /** A caller that holds a connection passes it, since its pool may have no other to give. */
  async ready(query?: Query): Promise<void> {
    if (this.isReady) return;
    if (!query || !(await this.areThere(query)))
      await (this.preparing ??= this.prepare().finally(() => (this.preparing = undefined)));
    this.isReady = true;
  }

  private async prepare(): Promise<void> {
    const { dialect, transactions } = this;
    if (await transactions.alone((query) => this.areThere(query))) return;
    if (this.options.createTables === false) {
      throw new ConfigError(
        `${dialect.system} has no table ${this.format.texts[0]}, or it is empty. Run db.tablesSql in a migration.`,
      );
    }
    const create = async (query: Query): Promise<void> => {
      for (const statement of this.statements) await query(raw(statement));
    };
    const lock = dialect.lockForCreation;
    if (!lock) return transactions.alone(create);
    await transactions.run(async ({ query }) => {
      await query(lock);
      if (!(await this.areThere(query))) await create(query);
    });
  }

  private async areThere(query: Query): Promise<boolean> {
    if (!(await this.dialect.hasTable(query, this.named('format')))) return false;
    const [{ version }] = (await query(sql`SELECT MAX(version) AS version FROM ${this.format}`)).rows;
    if (version === null || Number(version) === VERSION) return version !== null;
    throw new ConfigError(
      `The tables in ${this.dialect.system} have format ${Number(version)}, of a later release of rxactly. Upgrade this one.`,
    );
  }

  private named(name: string): TableName {
    return { schema: this.options.schema, name: this.prefix + name };
  }

  private definitions(): TableDefinition[] {
    const { name, serial, bytes, text } = this.dialect.types;
    const names = (...columns: string[]): string[] => columns.map((column) => `${column} ${name} NOT NULL`);
    const numbers = (...columns: string[]): string[] => columns.map((column) => `${column} BIGINT NOT NULL`);
    const index = (suffix: string, columns: string): TableDefinition['index'] => ({
      name: this.dialect.quote(this.prefix + suffix).texts[0],
      columns,
    });
    const table = (
      { texts }: Sql,
      key: string,
      columns: string[],
      index?: TableDefinition['index'],
    ): TableDefinition => ({
      table: texts[0],
      columns: [...columns, `PRIMARY KEY (${key})`],
      index,
    });
    return [
      table(this.positions, 'app, sink, topic, topic_partition', [
        ...names('app', 'sink', 'topic', 'topic_id', 'owner'),
        ...numbers('topic_partition', 'next_offset'),
      ]),
      table(
        this.inbox,
        'inbox, id_hash',
        [...names('inbox', 'id_hash', 'claim'), ...numbers('expires_at'), `result ${bytes}`],
        index('inbox_expiry', 'inbox, expires_at'),
      ),
      table(
        this.outbox,
        'id',
        [
          `id ${serial}`,
          ...names('outbox', 'topic'),
          ...[`record_key ${bytes}`, `record_value ${bytes}`, `record_headers ${text}`],
          ...numbers('record_time', 'record_bytes'),
          'log_position BIGINT NOT NULL DEFAULT -1',
        ],
        index('outbox_order', 'outbox, log_position, id'),
      ),
      table(this.relays, 'outbox', [...names('outbox', 'topic', 'topic_id'), ...numbers('log_start', 'log_end')]),
      table(this.locks, 'bucket', numbers('bucket')),
      table(this.format, 'version', numbers('version')),
    ];
  }
}
