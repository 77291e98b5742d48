import { randomUUID } from 'node:crypto';
import type { App } from '@rxactly/core/app/app';
import { type Client, startClient } from '@rxactly/core/app/client';
import { checkTopology, type DepsOption, startApp } from '@rxactly/core/app/start-app';
import { ConfigError } from '@rxactly/core/errors';
import type { Logger } from '@rxactly/core/logger';
import { checkName, checkOptionNames } from '@rxactly/core/options';
import { APP_OPTION_NAMES, type AppOptions, settingsOf } from '@rxactly/core/runtime/settings';
import { lmdbDisk } from '@rxactly/core/state/lmdb-disk';
import { claimFolder } from '@rxactly/core/state/state-folder';
import { systemClock } from '@rxactly/core/time/clock';
import type { Topology } from '@rxactly/core/topology/topology';
import { type KafkaConfig, kafkaLog } from './index';

export interface RunOptions extends AppOptions {
  /** As kafkajs takes it. */
  readonly kafka: KafkaConfig;
  /** Stops the app cleanly on SIGTERM and SIGINT. Leave it off where the host handles signals. */
  readonly handleSignals?: boolean;
}

export interface ConnectOptions {
  readonly kafka: KafkaConfig;
  /** Begins the transactional id. `'rxactly'` by default. */
  readonly name?: string;
  /** Ends the transactional id. If it is the same after a crash, the transaction that was left open is ended at once. */
  readonly instance?: string;
  readonly logger?: Logger;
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
  checkOptionNames('run()', options, ['kafka', 'handleSignals', ...APP_OPTION_NAMES]);
  const { kafka, handleSignals, ...appOptions } = options as RunOptions & { deps?: Deps };
  const { logger, instance, stateDir } = settingsOf(appOptions);
  const log = kafkaLog(checkKafka('run()', kafka), logger);
  const folder = await claimFolder({ app: checkTopology(topology).name, instance, stateDir });
  const app = await startApp(topology, appOptions, {
    log,
    clock: systemClock,
    id: folder.id,
    openDisk: () => lmdbDisk(folder),
    release: () => folder.release(),
  });
  if (handleSignals) stopOnSignals(app);
  return app;
}

/**
 * Connects for atomic sends and committed reads, with no topology.
 *
 * @example const client = await connect({ kafka: { brokers: ['localhost:9092'] } });
 */
export async function connect(options: ConnectOptions): Promise<Client> {
  checkOptionNames('connect()', options, ['kafka', 'name', 'instance', 'logger']);
  const { kafka, name = 'rxactly', ...rest } = options;
  const { logger, instance = randomUUID() } = settingsOf(rest);
  const log = kafkaLog(checkKafka('connect()', kafka), logger);
  return startClient(checkName('The name of connect()', name), instance, { log, clock: systemClock }, logger);
}

function checkKafka(owner: string, kafka: KafkaConfig | undefined): KafkaConfig {
  if (kafka) return kafka;
  throw new ConfigError(`${owner} needs to know its cluster, as in { kafka: { brokers: ['localhost:9092'] } }.`);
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
