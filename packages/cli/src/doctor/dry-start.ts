import { RxactlyError } from '@rxactly/core/errors';
import type { Log, TopicSpec } from '@rxactly/core/log/index';
import { Destinations, type PrepareCodec } from '@rxactly/core/output/destinations';
import { settingsOf } from '@rxactly/core/runtime/settings';
import { checkStateAgainst, findStarts, outOfRange } from '@rxactly/core/runtime/start-positions';
import { TopicMap } from '@rxactly/core/runtime/topic-map';
import { systemClock } from '@rxactly/core/time/clock';
import { storeNames } from '@rxactly/core/topology/plan';
import { type Config, given } from '../config';
import { mapInTurns } from '../in-turns';
import { progressOf } from '../store-progress';
import type { Finding } from './finding';
import type { Patient } from './patient';

/** Preparing a codec could register its schema. */
const prepare: PrepareCodec = (codec) => Promise.resolve(codec);

/** Goes through the app's own checks at start-up, and changes nothing. */
export async function checkStart(
  { plan, cluster, existing }: Patient,
  { internalTopics, retired }: Config,
): Promise<Finding[]> {
  const log = pretendingToCreate(cluster.log);
  const settings = settingsOf(given({ internalTopics, retired }));
  const destinations = new Destinations(log, systemClock, prepare);
  const topicMap = new TopicMap(plan, { log, cluster, settings, destinations, prepare });
  const refusal = await refusalOf('start-up', () => topicMap.open());
  if (refusal.length > 0) return refusal;

  const setting = { log, group: log.group(plan.name), topicMap, startAt: 'earliest' as const };
  // The others go by a position in a database.
  const parts = plan.parts.filter(({ sink, outbox }) => !sink && !outbox);
  const tasks = topicMap.tasksFor(parts.flatMap((part) => topicMap.partitionsOf(part)));
  const refusals = await mapInTurns(tasks, (task) =>
    refusalOf('offsets', async () => {
      const sources = task.sources.map(({ source }) => source);
      // A running app moves on meanwhile. In this order, that cannot look like a fault.
      const progress = await progressOf(log, plan.name, storeNames(task.part), task.partition, existing);
      const earliest = await log.offsets(sources, 'earliest');
      const starts = await findStarts(sources, { ...setting, signal: new AbortController().signal });
      const ends = await log.offsets(sources, 'end');
      const positions = starts.map(({ position }) => position);
      for (const [index, { offset }] of positions.entries())
        if (offset < earliest[index] || offset > ends[index])
          throw await outOfRange(sources[index], offset, plan.name, log, undefined);
      const counted = new Map(progress.map(({ store, positions }) => [store, positions]));
      checkStateAgainst(positions, { positions: () => counted }, plan.name);
    }),
  );
  return refusals.flat();
}

async function refusalOf(check: Finding['check'], attempt: () => Promise<void>): Promise<Finding[]> {
  try {
    await attempt();
    return [];
  } catch (error) {
    if (error instanceof RxactlyError) return [{ check, level: 'error', message: error.message }];
    throw error;
  }
}

/** The topics that the app would create seem to be there, and empty. */
function pretendingToCreate(log: Log): Log {
  const made = new Map<string, TopicSpec>();
  return {
    ...log,
    createTopic: (spec) => Promise.resolve(void made.set(spec.name, spec)),
    describeTopics: async (names) => [
      ...(await log.describeTopics(names?.filter((name) => !made.has(name)))),
      ...[...made.values()]
        .filter(({ name }) => names?.includes(name) ?? true)
        .map((spec) => ({ ...spec, id: spec.name })),
    ],
    topicConfig: async (name) => made.get(name)?.config ?? log.topicConfig(name),
    async offsets(partitions, at) {
      const real = await log.offsets(
        partitions.filter(({ topic }) => !made.has(topic)),
        at,
      );
      return partitions.map(({ topic }) => (made.has(topic) ? 0 : real.shift()!));
    },
  };
}
