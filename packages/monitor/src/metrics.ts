import type { Status } from '@rxactly/core/app/status';
import { ConfigError } from '@rxactly/core/errors';
import type { Metric, Registry } from 'prom-client';
import { reasonsNotReady, reasonsToRestart } from './health';
import { gauge, type Labels, type MetricDefinition, PROCESS_METRICS } from './metric-list';
import { processesOf } from './processes';

/** The part of a prom-client `Registry` that is needed, so that a host's own copy of the library fits. */
export type MetricRegistry = Pick<Registry, 'getSingleMetric' | 'registerMetric' | 'removeSingleMetric'>;

interface Source {
  readonly status: Status;
  readonly labels: Labels;
}

/** Adds metrics that read the apps' totals when they are scraped, and gives what removes them. */
export function registerMetrics(registry: MetricRegistry, statuses: () => Status[], stuckAfterMs: number): () => void {
  const current = oncePerScrape(statuses);
  const apps = (): Source[] => current().map((status) => ({ status, labels: { topology: status.app } }));
  const processes = (): Source[] =>
    current()
      .flatMap(processesOf)
      .map(({ status, worker }) => ({ status, labels: { topology: status.app, worker } }));
  const probes = [
    gauge('live', '1 while the liveness check passes.', (status) => [
      [Number(reasonsToRestart(status, stuckAfterMs).length === 0)],
    ]),
    gauge('ready', '1 while the readiness check passes.', (status) => [[Number(reasonsNotReady(status).length === 0)]]),
  ];
  const metrics = [
    ...probes.map((definition) => metricOf(definition, apps)),
    ...PROCESS_METRICS.map((definition) => metricOf(definition, processes)),
  ];
  const names = metrics.map(({ name }) => name);
  if (names.some((name) => registry.getSingleMetric(name)))
    throw new ConfigError('This registry has a monitor already. Give all apps to one, as in monitor([a, b]).');
  for (const metric of metrics) registry.registerMetric(metric as unknown as Metric);
  return () => names.splice(0).forEach((name) => registry.removeSingleMetric(name));
}

/**
 * In the shape that prom-client's own cluster support registers. Its `Histogram` could not take buckets that were
 * counted elsewhere, as a worker's are.
 */
function metricOf(definition: MetricDefinition, sources: () => Source[]): { name: string } & Record<string, unknown> {
  const { type, help, samples } = definition;
  return {
    ...{ name: `rxactly_${definition.name}`, type, help },
    reset() {},
    // An OpenMetrics registry renames a counter in place.
    get(this: { name: string }) {
      const { name } = this;
      const values = sources().flatMap(({ status, labels }) =>
        samples(status).map(([value, own, suffix = '']) => ({
          value,
          labels: { ...labels, ...own },
          metricName: name + suffix,
        })),
      );
      return { name, type, help, aggregator: 'sum', values };
    },
  };
}

/** A registry asks all of its metrics in one go. */
function oncePerScrape<T>(read: () => T): () => T {
  let kept: T | undefined;
  return () => {
    if (kept === undefined) queueMicrotask(() => (kept = undefined));
    return (kept ??= read());
  };
}
