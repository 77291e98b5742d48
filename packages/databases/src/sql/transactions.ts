import { ConfigError, IntegrityError, messageOf, OutageError, RxactlyError } from '@rxactly/core/errors';
import { setTimeout as sleep } from 'node:timers/promises';
import { DEFAULT_TIMEOUT_MS, type Limits, withDeadline } from '../deadline';
import type { Connection, Dialect, Query } from './dialect';
import { Guard } from './guard';

export interface Session<Tx> {
  readonly tx: Tx;
  readonly query: Query;
  readonly signal: AbortSignal;
}

export interface TransactionOptions extends Partial<Limits> {
  /** The transaction lost a deadlock or the like, and is about to run again. */
  readonly onConflict?: () => void;
  /** From here on, a failure may leave the outcome unknown. */
  readonly onCommit?: () => void;
}

class Conflict extends OutageError {}

const TRIES = 8;

/** Runs work on connections of the user's pool, and turns the driver's errors into those that say what to do. */
export class Transactions<Tx> {
  constructor(private readonly dialect: Dialect<Tx>) {}

  /** Runs the work again after a conflict. A data error and the work's own come out as they are. */
  async run<T>(work: (session: Session<Tx>) => Promise<T>, options: TransactionOptions = {}): Promise<T> {
    const limits = { signal: options.signal, timeoutMs: options.timeoutMs ?? DEFAULT_TIMEOUT_MS };
    for (let tries = 1; ; tries++) {
      try {
        return await this.connected(limits, (connection, signal) =>
          this.attempt(connection, work, { ...options, ...limits, signal }),
        );
      } catch (error) {
        if (!(error instanceof Conflict) || tries === TRIES) throw error;
      }
      options.onConflict?.();
      await sleep(Math.random() * 2 ** tries);
    }
  }

  /** For our own statements that need no transaction. */
  alone<T>(work: (query: Query) => Promise<T>): Promise<T> {
    return this.connected({ timeoutMs: DEFAULT_TIMEOUT_MS }, (connection) =>
      work(connection.query).catch((error: unknown) => Promise.reject(this.explained(error))),
    );
  }

  private connected<T>(
    limits: Limits,
    work: (connection: Connection<Tx>, signal: AbortSignal) => Promise<T>,
  ): Promise<T> {
    return withDeadline(this.dialect.system, limits, async (signal) => {
      const connection = await this.dialect.connect().catch((error: unknown) => {
        throw this.explained(error, 'outage');
      });
      let isGone = false;
      const letGo = (isSound: boolean): void => {
        if (!isGone) connection[isSound ? 'release' : 'destroy']();
        isGone = true;
      };
      try {
        if (signal.aborted) letGo(true);
        signal.throwIfAborted();
        signal.addEventListener('abort', () => letGo(false));
        return await work(connection, signal);
      } catch (error) {
        // After a failover, the connection may lead to a server that is now read-only.
        if (error instanceof OutageError && !(error instanceof Conflict)) letGo(false);
        throw error;
      } finally {
        letGo(true);
      }
    });
  }

  private async attempt<T>(
    connection: Connection<Tx>,
    work: (session: Session<Tx>) => Promise<T>,
    { timeoutMs, signal, onCommit }: TransactionOptions & Required<Limits>,
  ): Promise<T> {
    const { dialect } = this;
    const guard = new Guard(dialect.endsTransaction);
    const tx = connection.guarded(guard);
    const own = <R>(step: Promise<R>): Promise<R> =>
      step.catch((error: unknown) => {
        guard.failure ??= { error };
        throw error;
      });
    signal.addEventListener('abort', () => guard.close());
    try {
      await own(connection.begin(timeoutMs));
      const result = await work({ tx, query: dialect.queryOn(tx), signal });
      guard.close();
      guard.verify();
      signal.throwIfAborted();
      onCommit?.();
      if (await own(connection.commit())) return result;
      throw new IntegrityError(
        `A statement of the handler ended its transaction in ${dialect.system}, so its writes may be applied in part.`,
      );
    } catch (error) {
      guard.close();
      signal.throwIfAborted();
      // Only a statement's error speaks of the database. The handler may have wrapped it, or thrown one of its own.
      const explained = guard.failure && this.explained(guard.failure.error);
      if (explained instanceof OutageError && !(explained instanceof Conflict)) throw explained;
      const isUndone = await connection.rollBack().catch((lost: unknown) => {
        throw error instanceof IntegrityError ? error : this.explained(lost, 'outage');
      });
      if (!isUndone)
        throw new IntegrityError(`${dialect.system} could not undo a failed transaction. Its tables must be InnoDB.`);
      throw explained instanceof RxactlyError ? explained : error;
    }
  }

  private explained(error: unknown, dataMeans: 'data' | 'outage' = 'data'): Error {
    if (error instanceof RxactlyError) return error;
    const kind = this.dialect.kindOf(error);
    const Class = { conflict: Conflict, outage: OutageError, setup: ConfigError, data: undefined }[
      kind === 'data' ? dataMeans : kind
    ];
    // Node reports a refused connection to a host with two addresses by its code alone.
    const message = messageOf(error) || String((error as { code?: unknown }).code);
    return Class ? new Class(`${this.dialect.system}: ${message}`, { cause: error }) : (error as Error);
  }
}
