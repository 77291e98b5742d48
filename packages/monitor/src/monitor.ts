import { once } from 'node:events';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { type AddressInfo, isIPv6 } from 'node:net';
import { type App, RunningApp } from '@rxactly/core/app/app';
import { ConfigError, messageOf } from '@rxactly/core/errors';
import { checkOptionNames } from '@rxactly/core/options';
import { type Duration, toMillis } from '@rxactly/core/time/duration';
import { Registry } from 'prom-client';
import { type Health, healthOf, reasonsNotReady, reasonsToRestart } from './health';
import { type MetricRegistry, registerMetrics } from './metrics';
import { StatusPage } from './page/status-page';
import { type PageAccess, respond, type Served } from './routes';

export interface MonitorOptions {
  /** How long work may wait with no progress before liveness fails. 10 minutes by default: set it above your slowest handler. */
  readonly stuckAfter?: Duration;
  /** Who gets the status page and `status.json`, which show error messages. By default, `'loopback'`: this machine. */
  readonly page?: PageAccess;
  /** A prom-client registry of your own, which then has the metrics too. */
  readonly registry?: MetricRegistry;
}

export interface ListenOptions {
  /** 9464 by default. 0 picks a free one. */
  readonly port?: number;
  /** `'127.0.0.1'` by default. Probes and scrapes from other machines need `'0.0.0.0'` or `'::'`. */
  readonly host?: string;
}

export interface Monitor {
  /** Fails if an app has ended, or has had work without progress for `stuckAfter`. */
  readonly liveness: () => Health;
  /** Passes while every process of every app has restored its state and is running. */
  readonly readiness: () => Health;
  /** In Prometheus's text format. */
  readonly metrics: () => Promise<string>;
  /** Answers `livez`, `readyz`, `metrics`, `status.json` and the status page, under any prefix of your own server. */
  readonly handle: (request: IncomingMessage, response: ServerResponse) => void;
  /** Serves `handle` on a port, and gives the URL of the status page. It does not keep the process alive. */
  readonly listen: (options?: ListenOptions) => Promise<string>;
  /** Closes the port, and takes the metrics out of the `registry`. The apps go on. */
  readonly close: () => Promise<void>;
}

/**
 * Health checks, metrics and a status page for running apps and their workers.
 *
 * @example await monitor(app).listen({ port: 9464 });
 */
export function monitor(watched: App | readonly App[], options: MonitorOptions = {}): Monitor {
  checkOptionNames('monitor()', options, ['stuckAfter', 'page', 'registry']);
  const apps = checkApps([watched].flat());
  const { page: access = 'loopback', registry } = options;
  if (!['loopback', 'anywhere', 'off'].includes(access))
    throw new ConfigError("The page of monitor() must be 'loopback', 'anywhere' or 'off'.");
  const stuckAfterMs = toMillis(options.stuckAfter ?? '10m', 'stuckAfter');
  if (stuckAfterMs < LEAST_STUCK_MS)
    throw new ConfigError("stuckAfter must be at least '5s', or a healthy app would fail between two commits.");

  const statuses: Served['statuses'] = () => apps.map((app) => app.status());
  const ownRegistry = new Registry();
  registerMetrics(ownRegistry, statuses, stuckAfterMs);
  const unregister = registry && registerMetrics(registry, statuses, stuckAfterMs);
  const page = access === 'off' ? undefined : new StatusPage(apps, stuckAfterMs);
  const checks = {
    liveness: () => healthOf(statuses().flatMap((status) => reasonsToRestart(status, stuckAfterMs))),
    readiness: () => healthOf(statuses().flatMap(reasonsNotReady)),
    metrics: () => ownRegistry.metrics(),
  };
  const served: Served = { ...checks, access, statuses, page: (app) => page?.render(app) };
  const warn = (error: unknown): void =>
    apps[0].instance.settings.logger.warn(`The monitor could not answer: ${messageOf(error)}`);
  const handle: Monitor['handle'] = (request, response) =>
    void respond(served, request, response).catch((error: unknown) => {
      warn(error);
      response.destroy();
    });
  const servers: Server[] = [];

  return {
    ...checks,
    handle,
    async listen(listenOptions = {}) {
      const server = await serve(handle, listenOptions);
      servers.push(server.on('error', warn));
      return urlOf(server.address() as AddressInfo);
    },
    async close() {
      unregister?.();
      page?.close();
      const closed = servers.map((server) => once(server.close(), 'close'));
      for (const server of servers.splice(0)) server.closeAllConnections();
      await Promise.all(closed);
    },
  };
}

const LEAST_STUCK_MS = 5000;

function checkApps(apps: readonly unknown[]): readonly RunningApp[] {
  if (apps.length === 0 || !apps.every((app) => app instanceof RunningApp))
    throw new ConfigError('monitor() needs an app or a list of them, as in monitor(await run(topology, options)).');
  const names = apps.map(({ instance }) => instance.app);
  const repeated = names.find((name, index) => names.indexOf(name) !== index);
  if (repeated)
    throw new ConfigError(`Two apps are named "${repeated}", so their metrics would clash. Give each its own monitor.`);
  return apps;
}

async function serve(handle: Monitor['handle'], options: ListenOptions): Promise<Server> {
  checkOptionNames('listen()', options, ['port', 'host']);
  const { port = 9464, host = '127.0.0.1' } = options;
  if (!Number.isInteger(port) || port < 0 || port > 65_535)
    throw new ConfigError(`The monitor's port must be a number from 0 to 65535, but is ${String(port)}.`);
  // Node takes an empty one, as from an unset variable, to mean every interface.
  if (typeof host !== 'string' || host === '')
    throw new ConfigError("The monitor's host must be an address, such as '127.0.0.1' or '0.0.0.0'.");
  const server = createServer(handle).on('connection', (socket) => socket.unref());
  try {
    await once(server.listen(port, host), 'listening');
  } catch (cause) {
    throw new ConfigError(`The monitor cannot listen on port ${port} of ${host}: ${messageOf(cause)}`, { cause });
  }
  return server.unref();
}

function urlOf({ address, port }: AddressInfo): string {
  const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
  return `http://${isIPv6(host) ? `[${host}]` : host}:${port}/`;
}
