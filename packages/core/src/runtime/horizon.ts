import type { Log, LogGroup } from '../log';
import type { TaskSpec } from '../task/task-host';
import { type Clock, sleep } from '../time/clock';
import type { Horizon } from '../timers/horizon-watch';
import type { Part, Plan } from '../topology/plan';
import type { TopicMap } from './topic-map';

export interface HorizonSetting {
  readonly log: Log;
  readonly group: LogGroup;
  readonly clock: Clock;
  readonly topicMap: TopicMap;
}

const POLL_MS = 50;

/** Finds how far a task has to read to have seen all that was sent to the app by now, also by way of a repartition. */
export async function findHorizon(spec: TaskSpec, setting: HorizonSetting, signal: AbortSignal): Promise<Horizon> {
  const { log, group, clock, topicMap } = setting;
  const time = clock.now();
  for (const part of partsBefore(spec.part, topicMap.plan)) {
    const partitions = topicMap.partitionsOf(part);
    const ends = await log.offsets(partitions, 'end');
    const isThrough = async (): Promise<boolean> =>
      (await group.committedOffsets(partitions)).every((committed, index) => (committed?.offset ?? 0) >= ends[index]);
    while (!signal.aborted && !(await isThrough())) await sleep(clock, POLL_MS, signal);
  }
  // Not the stable offset: another producer's open transaction can hold it below a payment that is committed.
  return {
    time,
    offsets: await log.offsets(
      spec.sources.map(({ source }) => source),
      'end',
    ),
  };
}

/** The parts whose output reaches this one, each after those that feed it. */
function partsBefore(part: Part, plan: Plan, seen = new Set([part])): Part[] {
  return plan.relays.flatMap(({ reader, writer }) => {
    if (reader !== part || seen.has(writer)) return [];
    seen.add(writer);
    return [...partsBefore(writer, plan, seen), writer];
  });
}
