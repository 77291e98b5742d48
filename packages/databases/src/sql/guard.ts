import { ConfigError } from '@rxactly/core/errors';
import { isPromise } from 'node:util/types';

type Method = (...args: unknown[]) => unknown;

const LEADING_COMMENTS = /^(?:\s|(?:--|#)[^\n]*\n|\/\*[^]*?\*\/)*/;
const ROLLS_BACK_TO_SAVEPOINT = /^rollback\s+(?:(?:work|transaction)\s+)?to\b/i;
const STATEMENT_METHODS: readonly unknown[] = ['query', 'execute'];
/** Query builders call these on a connection that they think is theirs. */
const IGNORED_METHODS: readonly unknown[] = ['release', 'end', 'destroy'];

/** Watches the statements of one transaction, so that none runs outside it, and no failed one goes unnoticed. */
export class Guard {
  /** Of the first statement that failed, unless a savepoint has undone it. */
  failure: { readonly error: unknown } | undefined;
  private pending = 0;
  private isOver = false;

  constructor(private readonly endsTransaction: RegExp) {}

  /** The driver's own connection in all but its statements, which take a callback or give a promise. */
  wrap<T extends object>(connection: T): T {
    return new Proxy(connection, {
      get: (target, property) => {
        const member: unknown = Reflect.get(target, property);
        if (typeof member !== 'function') return member;
        if (IGNORED_METHODS.includes(property)) return () => {};
        if (!STATEMENT_METHODS.includes(property)) return member;
        return (...args: unknown[]) => this.send((member as Method).bind(target), args);
      },
    });
  }

  /** No statement gets through from now on. */
  close(): void {
    this.isOver = true;
  }

  /** Throws unless the transaction may commit. */
  verify(): void {
    if (this.failure) throw this.failure.error;
    if (this.pending > 0)
      throw new ConfigError('The handler returned while a statement was still running. Await every statement.');
  }

  private send(method: Method, args: unknown[]): unknown {
    const callback = typeof args.at(-1) === 'function' ? (args.pop() as Method) : undefined;
    const text = textOf(args[0]).replace(LEADING_COMMENTS, '');
    const isRecovery = ROLLS_BACK_TO_SAVEPOINT.test(text);
    const refusal = this.refusalOf(text, isRecovery);
    if (refusal) return callback ? process.nextTick(callback, refusal.error) : rejection(refusal.error);

    const settle = (error?: unknown): void => {
      this.pending--;
      if (error) this.failure ??= { error };
      else if (isRecovery && !(this.failure?.error instanceof ConfigError)) this.failure = undefined;
    };
    if (callback) args.push((error: unknown, ...results: unknown[]) => (settle(error), callback(error, ...results)));
    const result = method(...args);
    if (isPromise(result)) result.then(() => settle(), settle);
    // A stream or a cursor.
    else if (!callback)
      (result as NodeJS.EventEmitter | undefined)?.on?.('error', (error) => (this.failure ??= { error }));
    if (callback || isPromise(result)) this.pending++;
    return result;
  }

  private refusalOf(text: string, isRecovery: boolean): Guard['failure'] {
    if (this.isOver) return { error: new ConfigError('This transaction has ended, so it takes no more statements.') };
    if (isRecovery) return undefined;
    if (this.endsTransaction.test(text)) {
      const keyword = /^\w+/.exec(text)![0].toUpperCase();
      this.failure ??= {
        error: new ConfigError(`${keyword} would end the transaction, which rxactly commits. Savepoints may be used.`),
      };
    }
    return this.failure;
  }
}

function textOf(statement: unknown): string {
  if (typeof statement === 'string') return statement;
  const { text, sql } = (statement ?? {}) as { text?: unknown; sql?: unknown };
  return [text, sql].find((one) => typeof one === 'string') ?? '';
}

async function rejection(error: unknown): Promise<never> {
  throw await Promise.resolve(error);
}
