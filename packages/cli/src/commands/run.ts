import type { App } from '@rxactly/core/app/app';
import type { StartAt } from '@rxactly/core/runtime/settings';
import { isWorker, type RunOptions, runTopology } from '@rxactly/kafka/run';
import type { Logger } from 'pino';
import { depsOf, loadAppFile, topologiesOf } from '../app-file';
import { type Config, given, kafkaOf, loadConfig } from '../config';
import { Exit, exitCodeOf, failureOf } from '../failure';
import type { ClusterFlags } from '../flags';
import { type LogFlags, openLogs } from '../logs';
import { durationOf, placeOf } from '../times';

interface RunFlags
  extends ClusterFlags, LogFlags, Pick<RunOptions, 'workers' | 'instance' | 'stateDir' | 'standbys' | 'retired'> {
  readonly startAt?: string;
  readonly sessionTimeout?: string;
  readonly stopTimeout?: string;
  readonly monitorPort?: number;
  readonly monitorHost?: string;
  readonly monitorPage?: NonNullable<Config['monitor']>['page'];
  readonly tracing?: boolean;
}

const SIGNALS = ['SIGTERM', 'SIGINT'];

export async function runApp(path: string, flags: RunFlags): Promise<number> {
  const logs = openLogs(flags);
  const fail = (error: unknown): number => {
    const failure = failureOf(error);
    logs.fatal({ error: failure }, failure.message);
    return exitCodeOf(error);
  };
  process.on('uncaughtException', (error) => process.exit(fail(error)));
  // Until an app has started there is nothing to commit. A container's first process would ignore the signal.
  let stop = (): void => process.exit(Exit.ok);
  if (!isWorker) onSignals(logs, () => stop());
  try {
    const config = await loadConfig(flags);
    const options = optionsOf(flags, config);
    const file = await loadAppFile(path, flags);
    const topologies = topologiesOf(file);
    const deps = await depsOf(file, config);
    const tracing = flags.tracing ? (await import('@rxactly/monitor')).openTelemetry() : config.tracing;
    const apps: App[] = [];
    let isStopping = false;
    const stopAll = (): void => {
      isStopping = true;
      for (const app of apps) void app.stop();
    };
    const starting = topologies.map(async (topology) => {
      const own = logs.child({ app: topology.name });
      const app = await runTopology(topology, { logger: own, ...options, deps, tracing });
      app.state$.subscribe((state) => own.info({ state }, `"${topology.name}" is ${state}.`));
      apps.push(app);
      stop = stopAll;
      if (isStopping) void app.stop();
      return app;
    });
    const lives = [
      ...starting.map(async (app) => (await app).done),
      Promise.all(starting).then((all) => serve(all, flags, config, logs)),
    ];
    // All or none: a process with one topology dead must not look healthy.
    await Promise.all(lives).finally(() => (stopAll(), Promise.allSettled(lives)));
    return Exit.ok;
  } catch (error) {
    return fail(error);
  }
}

function optionsOf(flags: RunFlags, config: Config): RunOptions {
  const { monitor, deps, ...configured } = config;
  const { workers, instance, stateDir, standbys, retired, startAt, sessionTimeout, stopTimeout } = flags;
  return {
    ...configured,
    ...given({ workers, instance, stateDir, standbys, retired }),
    ...(sessionTimeout && { sessionTimeout: durationOf(sessionTimeout, '--session-timeout') }),
    ...(stopTimeout && { stopTimeout: durationOf(stopTimeout, '--stop-timeout') }),
    ...given({ startAt: startAtOf(startAt ?? config.startAt) }),
    kafka: kafkaOf(flags, config),
  };
}

/** A config file in JSON can only give text. */
function startAtOf(setting: string | Date | undefined): StartAt | undefined {
  if (typeof setting !== 'string') return setting;
  const place = placeOf(setting, '--start-at');
  if (typeof place === 'object') return new Date(place.time);
  return place === 'stable' ? 'latest' : place;
}

async function serve(apps: App[], flags: RunFlags, config: Config, logs: Logger): Promise<void> {
  const { monitorPort: port, monitorHost: host, monitorPage: page } = flags;
  if (!config.monitor && (port ?? host ?? page) === undefined) return;
  const { page: audience, stuckAfter, ...address } = { ...config.monitor, ...given({ port, host, page }) };
  const { monitor } = await import('@rxactly/monitor');
  const url = await monitor(apps, given({ page: audience, stuckAfter })).listen(address);
  logs.info({ url }, `Metrics, health and status are at ${url}`);
}

function onSignals(logs: Logger, stop: () => void): void {
  let isFirst = true;
  for (const signal of SIGNALS) {
    process.on(signal, () => {
      // npm and terminals pass one Ctrl-C on twice, so only a later signal means haste.
      if (!isFirst) return;
      isFirst = false;
      logs.info({ signal }, `Stopping on ${signal}.`);
      setTimeout(() => SIGNALS.forEach((again) => process.on(again, () => process.exit(Exit.failed))), 1000);
      stop();
    });
  }
}
