import type { RunningApp } from '@rxactly/core/app/app';
import type { Messages } from '@rxactly/core/app/draft';
import type { CommittedRecord } from '@rxactly/core/app/observer';
import type { DepsOption } from '@rxactly/core/app/start-app';
import type { Status } from '@rxactly/core/app/status';
import type { StoreReader } from '@rxactly/core/app/store-reader';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { RxactlyError } from '@rxactly/core/errors';
import { defaultLogger, type Logger } from '@rxactly/core/logger';
import { checkOptionNames } from '@rxactly/core/options';
import { checkTimestamp } from '@rxactly/core/records/stream-record';
import type { AppOptions } from '@rxactly/core/runtime/settings';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import type { Clock } from '@rxactly/core/time/clock';
import { type Duration, toMillis } from '@rxactly/core/time/duration';
import { VirtualClock } from '@rxactly/core/time/virtual-clock';
import type { Topic } from '@rxactly/core/topology/topic';
import type { Topology } from '@rxactly/core/topology/topology';
import { EmbeddedProcess } from './harness/embedded-process';
import { EmbeddedTopics, type PartitionCounts } from './harness/embedded-topics';
import { RealWork } from './harness/real-work';
import { inVirtualTime } from './harness/virtual-rxjs';

export interface TestAppOptions extends Pick<AppOptions, 'logger' | 'cacheBytes' | 'retired' | 'tracing'> {
  /** 1 by default. Topics that are named here exist from the start, as a pattern may need. */
  readonly partitions?: PartitionCounts;
  /** Where virtual time begins. By default, at the start of 2025. */
  readonly now?: Date | number;
  /** How much real time a handler's own timers and I/O get before the test goes on without it. 3 seconds by default. */
  readonly patience?: Duration;
}

/** Each method that returns a promise resolves when only time can change more, and rejects if the app has failed. */
export interface TestApp<Deps = undefined> {
  send<K, V>(topic: Topic<K, V>, messages: NoInfer<Messages<K, V>>): Promise<void>;
  advance(duration: Duration): Promise<void>;
  /** Loses all that is not committed, stays down for `downFor`, and starts again, also after a failure. */
  crash(options?: { readonly downFor?: Duration }): Promise<void>;
  /** Stops in good order, and starts again with this topology, as a deploy does. */
  restart(topology?: Topology<Deps>): Promise<void>;
  /** The committed records so far, partition by partition. */
  read<K, V>(topic: Topic<K, V>): CommittedRecord<K, V>[];
  store<V = unknown, K = string>(name: string): StoreReader<K, V>;
  status(): Status;
  /** The virtual time, in milliseconds since 1970. */
  now(): number;
  /** Resolves also if the app has failed. `read` still works afterwards. */
  stop(): Promise<void>;
  /** For faults, raw records and compaction. */
  readonly cluster: EmbeddedCluster;
}

type Arguments<Deps> = undefined extends Deps
  ? [options?: TestAppOptions & DepsOption<Deps>]
  : [options: TestAppOptions & DepsOption<Deps>];

/**
 * Runs a topology on the real runtime, with the embedded log and virtual time in place of Kafka and the clock.
 *
 * @example
 * const app = await testApp(ledger);
 * await app.send(payments, { key: 'a', value: payment });
 * expect(app.read(balances)).toMatchObject([{ key: 'a', value: { cents: 500 } }]);
 */
export async function testApp<Deps>(topology: Topology<Deps>, ...[options]: Arguments<Deps>): Promise<TestApp<Deps>> {
  const app = new DrivenApp<Deps>(topology, (options ?? {}) as TestAppOptions);
  await app.start();
  return app;
}

/** A failure reaches the test as a rejection, so it is not printed as well. */
const warningsOnly: Logger = { warn: defaultLogger.warn, error: () => {} };

class DrivenApp<Deps> implements TestApp<Deps> {
  readonly cluster: EmbeddedCluster;
  private readonly clock: VirtualClock;
  private readonly choreClock: Clock;
  private readonly topics: EmbeddedTopics;
  private readonly realWork: RealWork;
  private readonly disk = memoryDisk();
  private readonly patienceMs: number;
  private readonly appOptions: AppOptions & { readonly logger: Logger; readonly deps?: Deps };
  private process!: EmbeddedProcess<Deps>;
  private lastAction: Promise<unknown> = Promise.resolve();

  constructor(
    private topology: Topology<Deps>,
    options: TestAppOptions & { readonly deps?: Deps },
  ) {
    const names = ['deps', 'partitions', 'now', 'patience', 'logger', 'cacheBytes', 'retired', 'tracing'];
    checkOptionNames('testApp()', options, names);
    const { partitions = 1, now, patience = '3s', logger = warningsOnly, ...rest } = options;
    const clock = (this.clock = new VirtualClock(now === undefined ? now : checkTimestamp(Number(now))));
    // With one instance, heartbeats and session timeouts decide nothing, and a week has millions of them.
    this.choreClock = { now: () => clock.now(), soon: (callback) => clock.soon(callback), after: () => () => {} };
    this.cluster = new EmbeddedCluster({ clock, id: 'test', sessionClock: this.choreClock });
    this.topics = new EmbeddedTopics(this.cluster, clock, partitions);
    this.realWork = new RealWork(clock);
    this.patienceMs = toMillis(patience, 'patience');
    // A named instance takes its predecessor's place at once.
    this.appOptions = { ...rest, logger, instance: 'test' };
  }

  start(): Promise<void> {
    return this.act(() => this.launch());
  }

  async send<K, V>(topic: Topic<K, V>, messages: Messages<K, V>): Promise<void> {
    // Encoded in the call, so that a later change to a value does not count.
    const encoded = this.topics.encode(topic, [messages].flat());
    encoded.catch(() => {});
    return this.act(async () => {
      const { topicMap, member } = this.running().instance;
      this.topics.append(await encoded);
      if (!topicMap.topics.has(topic.name) && (await this.clock.run(topicMap.refresh()))) member.rejoin();
      await this.settle();
    });
  }

  advance(duration: Duration): Promise<void> {
    return this.act(async () => {
      const { clock } = this;
      const until = clock.now() + toMillis(duration, 'The time to advance');
      this.running();
      for (await this.settle(); clock.now() < until; await this.settle()) {
        await clock.advance(Math.min(clock.nextDue, until) - clock.now());
      }
    });
  }

  crash(options: { readonly downFor?: Duration } = {}): Promise<void> {
    return this.act(async () => {
      checkOptionNames('crash()', options, ['downFor']);
      const downMs = toMillis(options.downFor ?? 0, 'downFor');
      this.process.crash();
      await this.clock.advance(downMs);
      await this.launch();
    });
  }

  restart(topology: Topology<Deps> = this.topology): Promise<void> {
    return this.act(async () => {
      await this.shutDown();
      this.topology = topology;
      await this.launch();
    });
  }

  read<K, V>(topic: Topic<K, V>): CommittedRecord<K, V>[] {
    return this.topics.read(topic);
  }

  store<V, K>(name: string): StoreReader<K, V> {
    // A reader that a test keeps has to outlast a restart.
    const current = (): StoreReader<K, V> => this.running().store(name);
    current();
    return {
      get: (key, ...subkey) => current().get(key, ...subkey),
      range: (range) => current().range(range),
      ownerOf: (key) => current().ownerOf(key),
    };
  }

  status(): Status {
    return this.running().status();
  }

  now(): number {
    return this.clock.now();
  }

  stop(): Promise<void> {
    return this.act(() => this.shutDown());
  }

  /** Actions take turns, since each has to see the app come to rest. */
  private act(action: () => Promise<void>): Promise<void> {
    const acting = this.lastAction.then(() => inVirtualTime(this.clock, action));
    this.lastAction = acting.catch(() => {});
    return acting;
  }

  private async launch(): Promise<void> {
    const { cluster, topics, clock, choreClock, disk } = this;
    this.realWork.watch();
    const setting = { cluster, topics, clock, choreClock, disk, name: 'app', id: 'test' };
    this.process = new EmbeddedProcess(this.topology, this.appOptions, setting);
    await this.settle();
    if (!this.process.app) await clock.run(this.process.started);
    await this.settle();
  }

  private async shutDown(): Promise<void> {
    const { process, clock } = this;
    this.realWork.close();
    if (process.state === 'down') return;
    void process.app?.stop();
    await clock.runUntil(() => process.state === 'down');
  }

  private running(): RunningApp {
    const { app, state, failure } = this.process;
    if (app && state === 'up') return app;
    throw failure ?? new RxactlyError('The test app has been stopped.');
  }

  private async settle(): Promise<void> {
    const { clock, process } = this;
    do await clock.settle();
    while (process.state === 'up' && ((await this.databasesGoOn()) || (await this.realWorkGoesOn())));
    if (process.state !== 'up') await this.shutDown();
    if (process.failure) throw process.failure;
  }

  /** Waits for the answers of real databases, and has each outbox read. Tells whether there may be more to do. */
  private async databasesGoOn(): Promise<boolean> {
    const { clock, realWork, patienceMs } = this;
    const links = this.process.app?.instance.term?.links ?? [];
    if (links.length === 0) return false;
    const isBusy = (): boolean => links.some((link) => link.isBusy);
    const wasBusy = isBusy();
    for (const link of links) link.poll?.();
    return (await realWork.until(patienceMs, () => !isBusy())) && (wasBusy || clock.nextDue <= clock.now());
  }

  /** Gives the handlers real time, and tells whether they have brought about more to do at once. */
  private async realWorkGoesOn(): Promise<boolean> {
    const { clock, patienceMs } = this;
    const { app } = this.process;
    if (app && !app.instance.term?.tasks.some((task) => task.waiting)) return false;
    const isWoken = (): boolean => clock.nextDue <= clock.now();
    if (!(await this.realWork.wait(patienceMs, isWoken))) {
      this.appOptions.logger.warn(`A handler is still at work after ${patienceMs} ms. Raise patience to wait for it.`);
    }
    return isWoken();
  }
}
