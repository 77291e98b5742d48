import { ConfigError } from '../errors';
import type { ClusterInfo } from '../log';
import { Destinations, prepareCodec } from '../output/destinations';
import { openGlobals } from '../runtime/global-loader';
import { Instance } from '../runtime/instance';
import type { Platform } from '../runtime/platform';
import { RecentErrors } from '../runtime/recent-errors';
import { type AppOptions, type Settings, settingsOf } from '../runtime/settings';
import { TopicMap } from '../runtime/topic-map';
import { openLocalState } from '../state/local-state';
import type { LocalState } from '../state/task-state';
import { changelogTopic, storeNames } from '../topology/plan';
import type { Topology } from '../topology/topology';
import { RunningApp } from './app';

/** `deps` is required exactly when the topology declares some. */
export type DepsOption<Deps> = undefined extends Deps ? { readonly deps?: Deps } : { readonly deps: Deps };

/** Connects, checks the topics, and starts the topology on the platform. On failure it leaves nothing open. */
export async function startApp<Deps>(
  topology: Topology<Deps>,
  options: AppOptions & { readonly deps?: Deps },
  platform: Platform,
): Promise<RunningApp> {
  const { log, clock, prepareCodec: prepare = prepareCodec } = platform;
  try {
    const given = settingsOf(options);
    const recentErrors = new RecentErrors(clock);
    const settings = { ...given, recentErrors, logger: recentErrors.around(given.logger) };
    const plan = checkTopology(topology).plan(options.deps);
    const cluster = await log.connect();
    const destinations = new Destinations(log, clock, prepare);
    const topicMap = new TopicMap(plan, { log, cluster, settings, destinations, prepare });
    await openGlobals(plan, log, prepare);
    await topicMap.open();
    const local = await openState(topicMap, destinations, cluster, settings, platform);
    return new RunningApp(
      platform,
      (events) => new Instance(platform, settings, topicMap, destinations, local, events),
    );
  } catch (error) {
    await log.close();
    await platform.release?.();
    throw error;
  }
}

export function checkTopology<Deps>(topology: Topology<Deps>): Topology<Deps> {
  if (typeof topology?.plan === 'function') return topology;
  throw new ConfigError('Expected a topology, as made by topology(name, build).');
}

async function openState(
  { plan, topics }: TopicMap,
  destinations: Destinations,
  cluster: ClusterInfo,
  { logger, cacheBytes }: Settings,
  platform: Platform,
): Promise<LocalState | undefined> {
  const stores = plan.parts.flatMap(storeNames);
  if (stores.length === 0) return undefined;
  const changelogs = await Promise.all(
    stores.map(async (store) => {
      const { name, maxBatchBytes } = await destinations.destination(changelogTopic(plan.name, store));
      return [store, { topic: topics.get(name)!, maxBatchBytes }] as const;
    }),
  );
  const { log, clock } = platform;
  const disk = await platform.openDisk();
  return openLocalState({
    app: plan.name,
    log,
    clusterId: cluster.id,
    clock,
    logger,
    disk,
    cacheBytes,
    changelogs: new Map(changelogs),
  });
}
