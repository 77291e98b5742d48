import { BehaviorSubject, distinctUntilChanged, type Observable, Subject } from 'rxjs';
import { messageOf, RxactlyError } from '../errors';
import { checkOptionNames } from '../options';
import type { AppState, Instance, InstanceEvents } from '../runtime/instance';
import type { Platform } from '../runtime/platform';
import { type Messaging, type OpenMessaging, openMessaging } from './client';
import { type Status, statusOf } from './status';
import { LocalStoreReader, type StoreReader } from './store-reader';

export interface StopOptions {
  /** Hands the partitions to the others at once. By default, only an instance with no name does: a named one is expected back. */
  readonly leave?: boolean;
}

/** A running topology. */
export interface App extends Messaging {
  /** Resolves when this instance's first tasks are restored and running. */
  readonly ready: Promise<void>;
  /** Resolves after `stop()`, and rejects if the app fails. Unless this or `errors$` is observed, a failure ends the process. */
  readonly done: Promise<void>;
  /** Gives the current state at once, and completes after `stopped` or `failed`. */
  readonly state$: Observable<AppState>;
  /** Each error that the app gets over by itself, and last the one that it fails with, if any. */
  readonly errors$: Observable<Error>;
  store<V = unknown, K = string>(name: string): StoreReader<K, V>;
  status(): Status;
  /** Commits what is finished and releases everything. It resolves also if the app has failed. */
  stop(options?: StopOptions): Promise<void>;
}

export class RunningApp implements App {
  readonly done: Promise<void>;
  readonly state$: Observable<AppState>;
  readonly errors$: Observable<Error>;
  readonly send: Messaging['send'];
  readonly transaction: Messaging['transaction'];
  readonly observe: Messaging['observe'];
  readonly instance: Instance;
  private readonly state = new BehaviorSubject<AppState>('starting');
  private readonly errors = new Subject<Error>();
  private readonly messaging: OpenMessaging;
  private readonly readiness = settleable();
  private readonly completion = settleable();
  private isReadyAwaited = false;
  private failure: Error | undefined;
  private stopped: Promise<void> | undefined;

  constructor(
    private readonly platform: Platform,
    makeInstance: (events: InstanceEvents) => Instance,
  ) {
    const instance = (this.instance = makeInstance({
      onState: (state) => this.onState(state),
      onTrouble: (error) => this.errors.next(asError(error)),
      onFatal: (error) => this.onFatal(error),
    }));
    this.messaging = openMessaging(instance.app, `${instance.transactionalId}.send`, platform, instance.settings);
    ({ send: this.send, transaction: this.transaction, observe: this.observe } = this.messaging);
    this.done = this.completion.promise;
    this.state$ = this.state.pipe(distinctUntilChanged());
    this.errors$ = this.errors.asObservable();
    this.readiness.promise.catch(() => {});
    instance.start();
  }

  get ready(): Promise<void> {
    if (!this.readiness.isSettled) this.isReadyAwaited = true;
    return this.readiness.promise;
  }

  store<V = unknown, K = string>(name: string): StoreReader<K, V> {
    return new LocalStoreReader(this.instance, name);
  }

  status(): Status {
    return statusOf(this.instance, this.state.value);
  }

  stop(options: StopOptions = {}): Promise<void> {
    checkOptionNames('stop()', options, ['leave']);
    return (this.stopped ??= this.shutDown(options.leave ?? this.instance.settings.instance === undefined));
  }

  /** Ends at once with nothing committed, closed or announced, as a crash would. */
  halt(): void {
    this.stopped ??= Promise.resolve();
    this.instance.halt();
  }

  private onState(state: AppState): void {
    this.state.next(state);
    if (state === 'running') this.readiness.resolve();
  }

  private onFatal(error: unknown): void {
    if (this.failure || this.completion.isSettled) return;
    this.failure = asError(error);
    this.instance.settings.logger.error(`"${this.instance.app}" stops: ${messageOf(error)}`);
    void this.stop();
  }

  private async shutDown(leavesGroup: boolean): Promise<void> {
    const { instance, platform } = this;
    // Not within the slice or the subscriber that asked for it.
    await Promise.resolve();
    this.state.next('stopping');
    const steps = [
      () => Promise.all([instance.stop(leavesGroup), this.messaging.close(instance.settings.stopTimeout)]),
      () => platform.log.close(),
      () => instance.copies?.close(),
      () => platform.release?.(),
    ];
    for (const step of steps) {
      try {
        await step();
      } catch (error) {
        this.onFatal(error);
      }
    }
    this.announceEnd();
  }

  private announceEnd(): void {
    const { failure, readiness, completion } = this;
    const isObserved = this.errors.observed || (this.isReadyAwaited && !readiness.isSettled);
    readiness.reject(failure ?? new RxactlyError('The app was stopped before it was ready.'));
    if (failure) {
      if (isObserved) this.done.catch(() => {});
      this.errors.next(failure);
      completion.reject(failure);
    } else completion.resolve();
    this.state.next(failure ? 'failed' : 'stopped');
    this.state.complete();
    this.errors.complete();
  }
}

function asError(error: unknown): Error {
  return error instanceof Error ? error : new RxactlyError(messageOf(error), { cause: error });
}

interface Settleable {
  readonly promise: Promise<void>;
  isSettled: boolean;
  resolve(): void;
  reject(error: Error): void;
}

function settleable(): Settleable {
  const result = { isSettled: false } as Settleable;
  const promise = new Promise<void>((resolve, reject) => {
    result.resolve = () => {
      result.isSettled = true;
      resolve();
    };
    result.reject = (error) => {
      result.isSettled = true;
      reject(error);
    };
  });
  return Object.assign(result, { promise });
}
