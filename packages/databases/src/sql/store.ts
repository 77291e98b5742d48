import type { Logger } from '@rxactly/core';
import type { Dialect, Query } from './dialect';
import { type TableOptions, Tables } from './tables';
import { type Session, type TransactionOptions, Transactions } from './transactions';

/** One database, with rxactly's tables in it. */
export class SqlStore<Tx> {
  readonly tables: Tables<Tx>;
  private readonly transactions: Transactions<Tx>;

  constructor(
    readonly dialect: Dialect<Tx>,
    options: TableOptions,
    readonly logger: Logger,
  ) {
    this.transactions = new Transactions(dialect);
    this.tables = new Tables(dialect, this.transactions, options);
  }

  async transaction<T>(work: (session: Session<Tx>) => Promise<T>, options?: TransactionOptions): Promise<T> {
    await this.tables.ready();
    return this.transactions.run(work, options);
  }

  async alone<T>(work: (query: Query) => Promise<T>): Promise<T> {
    await this.tables.ready();
    return this.transactions.alone(work);
  }

  /** For a transaction that is the user's. */
  async within(tx: Tx): Promise<Query> {
    const query = this.dialect.queryOn(tx);
    await this.tables.ready(query);
    return query;
  }
}
