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
  const { log, clock, topicMap } = setting;
  const time = clock.now();
  await awaitParts(partsBefore(spec.part, topicMap.plan), setting, signal, () => () => sleep(clock, POLL_MS, signal));
  // Not the stable offset: another producer's open transaction can hold it below a payment that is committed.
  return {
    time,
    offsets: await log.offsets(
      spec.sources.map(({ source }) => source),
      'end',
    ),
  };
}

/**
 * Waits until each part in turn has committed what its input holds by then. `nextPause` is called before each look, so
 * that the pause can end at once if a commit came during the look.
 */
export async function awaitParts(
  parts: readonly Part[],
  { log, group, topicMap }: HorizonSetting,
  signal: AbortSignal,
  nextPause: () => () => Promise<unknown>,
): Promise<void> {
  for (const part of parts) {
    const partitions = topicMap.partitionsOf(part);
    const ends = await log.offsets(partitions, 'end');
    const isThrough = async (): Promise<boolean> =>
      (await group.committedOffsets(partitions)).every((committed, index) => (committed?.offset ?? 0) >= ends[index]);
    for (let pause = nextPause(); !signal.aborted && !(await isThrough()); pause = nextPause()) await pause();
  }
}

/** The parts whose output reaches this one, each after those that feed it. */
export function partsBefore(part: Part, plan: Plan, seen = new Set([part])): Part[] {
  return plan.relays.flatMap(({ reader, writer }) => {
    if (reader !== part || seen.has(writer)) return [];
    seen.add(writer);
    return [...partsBefore(writer, plan, seen), writer];
  });
}
