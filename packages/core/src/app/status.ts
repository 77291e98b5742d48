import type { AppState, Instance } from '../runtime/instance';
import type { CommitTimes, Total } from '../runtime/meters';
import type { RecentError } from '../runtime/recent-errors';
import type { Counts } from '../runtime/runtime';
import type { Holding } from '../runtime/term';
import type { RestoreProgress, StoreSize } from '../state/task-state';

export interface InputStatus {
  readonly topic: string;
  /** The next offset to finish. */
  readonly position: number;
  /** Committed offsets after `position`. It may be three seconds old. */
  readonly lag: number;
  /** The age of the oldest record that is not finished, by its timestamp. 0 if there is none, or none is fetched yet. */
  readonly lagMs: number;
  /** For how long another producer's open transaction has held the partition up, or 0. */
  readonly blockedMs: number;
  /** The offsets that cannot be read until that transaction ends. */
  readonly blockedOffsets: number;
}

/**
 * A `paused` task waits out an outage, or has too many records to retry. A `blocked` one has done all that it may read,
 * and more lies behind another producer's open transaction. An `idle` one has had nothing to do for two seconds.
 */
export type Activity = Exclude<Holding['phase'], 'running'> | 'working' | 'paused' | 'blocked' | 'idle';

export interface TaskStatus {
  readonly id: string;
  readonly partition: number;
  readonly phase: Holding['phase'];
  readonly activity: Activity;
  /** For how long it has had work, and has not committed, restored or finished a call. A pause does not count. */
  readonly stalledMs: number;
  readonly inputs: readonly InputStatus[];
  readonly restoring: readonly RestoreProgress[];
  /** The steps that the oldest unfinished record waits in. */
  readonly waitingIn: readonly string[];
  /** The records that wait for a retry, or behind one. */
  readonly recordsToRetry: number;
}

export interface GroupStatus {
  /** The instances' names. It is empty while this one is not in the group. */
  readonly members: readonly string[];
  /** For one input topic of each part of the topology: per partition, its owner's index in `members`, or -1. */
  readonly owners: Readonly<Record<string, readonly number[]>>;
  /** Since the group's coordinator last accepted this member. */
  readonly silentMs: number;
  readonly sessionTimeoutMs: number;
}

export interface WorkerStatus {
  readonly instance: string;
  /** Since it last reported, which it does every second, or else since it was started. */
  readonly silentMs: number;
  /** None while it starts or is being replaced. */
  readonly status: Status | undefined;
}

/** One process's view, as plain JSON. Totals count from its start. */
export interface Status extends Readonly<Counts> {
  readonly app: string;
  /** Its name, or the id that stands in for one. */
  readonly instance: string;
  readonly state: AppState;
  readonly time: number;
  /** The longest of its tasks' `stalledMs`, through recoveries, or the time for which it has been unable to run any. */
  readonly stalledMs: number;
  readonly tasks: readonly TaskStatus[];
  readonly group: GroupStatus;
  /** By topic: the records taken up, also those taken again after a recovery. */
  readonly read: Readonly<Record<string, number>>;
  /** By topic: the records that its tasks have committed. */
  readonly written: Readonly<Record<string, number>>;
  /** What steps have counted in committed work, such as `duplicates_dropped` and `dead_letters`. */
  readonly counters: readonly Readonly<Total>[];
  readonly commitTimes: CommitTimes;
  readonly stores: readonly StoreSize[];
  /** The newest first. */
  readonly errors: readonly RecentError[];
  readonly process: { readonly cpuMs: number; readonly memoryBytes: number };
  /** The other processes that `workers` has started. */
  readonly workers: readonly WorkerStatus[];
}

/** Upstream transactions are open most of the time, each for a moment. */
const LEAST_BLOCK_MS = 1000;

export function statusOf(instance: Instance, state: AppState): Status {
  const { app, counts, term, meters, member, upkeep, clock } = instance;
  const { peers = [], owners = {} } = member.assignment ?? {};
  const nameOf = ({ transactionalId }: { transactionalId: string }): string => transactionalId.slice(app.length + 1);
  const { user, system } = process.cpuUsage();
  return {
    ...{ app, instance: nameOf(instance), state, time: clock.now(), ...counts },
    stalledMs: upkeep.progress.stalledMs,
    tasks: [...(term?.holdings.values() ?? [])].map((holding) => taskStatusOf(instance, holding)),
    group: {
      members: peers.map(nameOf),
      owners,
      silentMs: member.silentMs,
      sessionTimeoutMs: instance.guard.sessionTimeoutMs,
    },
    read: Object.fromEntries(meters.read),
    written: Object.fromEntries(meters.written),
    counters: [...meters.totals.values()].map((total) => ({ ...total })),
    commitTimes: { ...meters.commitTimes, buckets: meters.commitTimes.buckets.map((bucket) => ({ ...bucket })) },
    stores: instance.copies?.sizes() ?? [],
    errors: instance.settings.recentErrors.list(),
    process: { cpuMs: (user + system) / 1000, memoryBytes: process.memoryUsage.rss() },
    workers: [],
  };
}

function taskStatusOf({ upkeep, clock }: Instance, holding: Holding): TaskStatus {
  const { spec, phase, task, restoring } = holding;
  const inputs = upkeep.progress.inputsOf(holding).map(({ topic, offset, lag }, index): InputStatus => {
    const reader = task?.readers[index];
    const oldest = lag > 0 ? task?.oldestTimestampIn(reader!) : undefined;
    const heldMs = reader ? upkeep.blockedMs(reader) : 0;
    const isBlocked = heldMs >= LEAST_BLOCK_MS;
    return {
      ...{ topic, position: offset, lag },
      lagMs: oldest === undefined || oldest < 0 ? 0 : Math.max(0, clock.now() - oldest),
      blockedMs: isBlocked ? heldMs : 0,
      blockedOffsets: isBlocked ? reader!.endOffset - reader!.stableOffset : 0,
    };
  });
  const activityOf = (): Activity => {
    if (phase !== 'running') return phase;
    if (task!.isPaused) return 'paused';
    // A join has records at hand on one side, and may not take them while the other is blocked.
    if (upkeep.progress.hasWork(holding) && !task!.inputs.isHeldUp) return 'working';
    if (inputs.some(({ blockedMs }) => blockedMs > 0)) return 'blocked';
    return task!.inputs.isHeldUp || upkeep.progress.hasCommittedLately(holding) ? 'working' : 'idle';
  };
  return {
    ...{ id: spec.id, partition: spec.partition, phase, activity: activityOf(), inputs },
    stalledMs: upkeep.progress.stalledMsOf(holding),
    restoring: phase === 'restoring' ? [...restoring.values()] : [],
    waitingIn: task?.waiting?.steps ?? [],
    recordsToRetry: task?.recordsToRetry ?? 0,
  };
}
