import type { Status } from '@rxactly/core/app/status';
import { duration } from './wording';

export interface Health {
  readonly ok: boolean;
  /** Why not. They name tasks and steps, and hold nothing of a record or an error. */
  readonly reasons: readonly string[];
}

const OUT_OF_TOUCH_MS = 30_000;
/** A rebalance may keep a member waiting for two sessions. After that its partitions are another's, and its state stale. */
const OUT_OF_TOUCH_SESSIONS = 3;

export function healthOf(reasons: readonly string[]): Health {
  return { ok: reasons.length === 0, reasons };
}

/** What a restart might cure. Idling, restoring, and waiting for a dependency or another producer are not among it. */
export function reasonsToRestart(status: Status, stuckAfterMs: number): string[] {
  if (status.state === 'failed' || status.state === 'stopped') return [`"${status.app}" has ${status.state}.`];
  return inEachProcess(status, stuckAfterMs, (who, { stalledMs, tasks, group }) => {
    if (group.silentMs > stuckAfterMs) return [outOfTouch(who, group.silentMs)];
    if (stalledMs <= stuckAfterMs) return [];
    const stuck = tasks.filter((task) => task.stalledMs > stuckAfterMs);
    if (stuck.length === 0) return [`${who} has made no progress for ${duration(stalledMs)}.`];
    return stuck.map(({ id, stalledMs, waitingIn }) => {
      const where = waitingIn.length > 0 ? `, and waits in step "${waitingIn.join('" or "')}"` : '';
      return `Task ${id} of ${who} has made no progress for ${duration(stalledMs)}${where}.`;
    });
  });
}

export function reasonsNotReady(status: Status): string[] {
  return [
    ...inEachProcess(status, OUT_OF_TOUCH_MS, (who, { state, group }) => {
      if (state !== 'running') return [`${who} ${state.endsWith('ed') ? 'has' : 'is'} ${state}.`];
      const patienceMs = Math.max(OUT_OF_TOUCH_MS, OUT_OF_TOUCH_SESSIONS * group.sessionTimeoutMs);
      return group.silentMs > patienceMs ? [outOfTouch(who, group.silentMs)] : [];
    }),
    ...status.workers.flatMap((worker) => (worker.status ? [] : [`${nameOf(status, worker)} is starting.`])),
  ];
}

function inEachProcess(
  primary: Status,
  longestSilenceMs: number,
  check: (who: string, status: Status) => string[],
): string[] {
  return [
    ...check(`"${primary.app}"`, primary),
    ...primary.workers.flatMap((worker) => {
      const who = nameOf(primary, worker);
      if (worker.silentMs > longestSilenceMs) return [`${who} has not reported for ${duration(worker.silentMs)}.`];
      return worker.status ? check(who, worker.status) : [];
    }),
  ];
}

function nameOf({ app, workers }: Status, worker: Status['workers'][number]): string {
  return `"${app}" (worker ${workers.indexOf(worker) + 2})`;
}

function outOfTouch(who: string, ms: number): string {
  return `${who} has been out of touch with its group for ${duration(ms)}.`;
}
