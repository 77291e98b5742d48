import { randomUUID } from 'node:crypto';
import type { App } from '@rxactly/core/app/app';
import { type Client, startClient } from '@rxactly/core/app/client';
import { checkTopology, type DepsOption, startApp } from '@rxactly/core/app/start-app';
import { ConfigError } from '@rxactly/core/errors';
import type { Log } from '@rxactly/core/log/index';
import type { Logger } from '@rxactly/core/logger';
import { checkName, checkOptionNames } from '@rxactly/core/options';
import { APP_OPTION_NAMES, type AppOptions, settingsOf } from '@rxactly/core/runtime/settings';
import { lmdbDisk } from '@rxactly/core/state/lmdb-disk';
import { claimFolder } from '@rxactly/core/state/state-folder';
import { systemClock } from '@rxactly/core/time/clock';
import type { Topology } from '@rxactly/core/topology/topology';
import { checkCompression, type Compression } from './batches/compress';
import { type KafkaConfig, kafkaLog } from './index';
import { isWorker, serveAsWorker } from './worker';
import { checkWorkers, Workers } from './workers';

export { isWorker };

export interface RunOptions extends AppOptions {
  /** As kafkajs takes it. */
  readonly kafka: KafkaConfig;
  /** For all that the app writes, its internal topics included. `'none'` by default. */
  readonly compression?: Compression;
  /** Stops the app cleanly on SIGTERM and SIGINT. Leave it off where the host handles signals. */
  readonly handleSignals?: boolean;
  /**
   * How many processes share the work, this one included: 1 by default. Each other one runs this script again up to
   * `run`, which never returns there.
   */
  readonly workers?: number;
}

export interface ConnectOptions {
  readonly kafka: KafkaConfig;
  readonly compression?: Compression;
  /** Begins the transactional id. `'rxactly'` by default. */
  readonly name?: string;
  /** Ends the transactional id. If it is the same after a crash, the transaction that was left open is ended at once. */
  readonly instance?: string;
  readonly logger?: Logger;
  /** Passes the active trace on in what is sent. */
  readonly tracing?: AppOptions['tracing'];
}

/** The topologies that this process has run. */
const started = new Set<string>();
let whyForbidden: string | undefined;

/** For the command line, which loads a user's file to look at it or to try it out. */
export function forbidRun(reason: string): void {
  whyForbidden = reason;
}

/**
 * Runs a topology on Kafka. It resolves once it has connected and checked the topics.
 *
 * @example const app = await run(ledger, { kafka: { brokers: ['localhost:9092'] } });
 */
export async function run<Deps>(
  topology: Topology<Deps>,
  options: RunOptions & NoInfer<DepsOption<Deps>>,
): Promise<App> {
  if (whyForbidden) throw new ConfigError(whyForbidden);
  return runTopology(topology, options);
}

export async function runTopology<Deps>(
  topology: Topology<Deps>,
  options: RunOptions & NoInfer<DepsOption<Deps>>,
): Promise<App> {
  checkOptionNames('run()', options, ['kafka', 'compression', 'handleSignals', 'workers', ...APP_OPTION_NAMES]);
  const { kafka, compression, handleSignals, workers = 1, ...appOptions } = options as RunOptions & { deps?: Deps };
  const { name } = checkTopology(topology);
  const openLog = logOpenerOf('run()', kafka, compression);
  if (isWorker) return serveAsWorker(name, (instance) => start(topology, openLog, { ...appOptions, instance }, 1));
  checkWorkers(workers, name, appOptions.address, started);
  const app = await start(topology, openLog, appOptions, workers);
  started.add(name);
  if (handleSignals) stopOnSignals(app);
  return app;
}

async function start<Deps>(
  topology: Topology<Deps>,
  openLog: (logger: Logger) => Log,
  options: AppOptions & { deps?: Deps },
  count: number,
): Promise<App> {
  const { logger, instance, stateDir, stopTimeout } = settingsOf(options);
  const folder = await claimFolder({ app: topology.name, instance, stateDir });
  let workers: Workers | undefined = undefined;
  const app = await startApp(topology, options, {
    log: openLog(logger),
    clock: systemClock,
    id: folder.id,
    openDisk: () => lmdbDisk(folder),
    async release() {
      await workers?.ended;
      await folder.release();
    },
  });
  if (count === 1) return app;

  // Only now, so that a mistake in the set-up is reported once.
  workers = new Workers({
    ...{ app: topology.name, count, stopTimeout, logger: app.instance.settings.logger },
    // Workers always have names, so that a replacement takes over with no wait for the session to end.
    instance: instance ?? folder.id,
    leave: instance === undefined,
    fail: (error) => app.instance.fail(error),
  });
  const ownStatus = app.status.bind(app);
  app.status = () => ({ ...ownStatus(), workers: workers.statuses() });
  // A failure goes through `stop` too.
  const stopPrimary = app.stop.bind(app);
  app.stop = (stopOptions) => {
    const stopped = stopPrimary(stopOptions);
    workers.stop(stopOptions?.leave);
    return stopped;
  };
  return app;
}

/**
 * Connects for atomic sends and committed reads, with no topology.
 *
 * @example const client = await connect({ kafka: { brokers: ['localhost:9092'] } });
 */
export async function connect(options: ConnectOptions): Promise<Client> {
  checkOptionNames('connect()', options, ['kafka', 'compression', 'name', 'instance', 'logger', 'tracing']);
  const { kafka, compression, name = 'rxactly', ...rest } = options;
  const { logger, tracing, instance = randomUUID() } = settingsOf(rest);
  const log = logOpenerOf('connect()', kafka, compression)(logger);
  return startClient(checkName('The name of connect()', name), instance, { log, clock: systemClock }, logger, tracing);
}

function logOpenerOf(owner: string, kafka?: KafkaConfig, compression?: Compression): (logger: Logger) => Log {
  if (!kafka)
    throw new ConfigError(`${owner} needs to know its cluster, as in { kafka: { brokers: ['localhost:9092'] } }.`);
  checkCompression(compression);
  return (logger) => kafkaLog(kafka, logger, compression);
}

/** A second signal finds no handler, and so ends the process at once. */
function stopOnSignals(app: App): void {
  const signals = ['SIGTERM', 'SIGINT'];
  const removeHandlers = (): void => signals.forEach((signal) => process.off(signal, stop));
  const stop = (): void => {
    removeHandlers();
    void app.stop();
  };
  for (const signal of signals) process.on(signal, stop);
  app.state$.subscribe({ complete: removeHandlers });
}
