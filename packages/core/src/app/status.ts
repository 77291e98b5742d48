import type { Instance } from '../runtime/instance';
import type { Counts } from '../runtime/runtime';
import type { Holding } from '../runtime/term';
import type { RestoreProgress } from '../state/task-state';

export interface InputStatus {
  readonly topic: string;
  /** The next offset to finish. */
  readonly position: number;
  /** Committed offsets after `position`, as of the last fetch. */
  readonly lag: number;
  /** For how long another producer's open transaction has held the partition up, or 0. */
  readonly blockedMs: number;
}

export interface TaskStatus {
  readonly id: string;
  readonly partition: number;
  readonly phase: Holding['phase'];
  readonly inputs: readonly InputStatus[];
  readonly restoring: readonly RestoreProgress[];
  /** The steps that the oldest unfinished record waits in. */
  readonly waitingIn: readonly string[];
}

export interface Status extends Readonly<Counts> {
  readonly tasks: readonly TaskStatus[];
}

export function statusOf({ counts, term, upkeep }: Instance): Status {
  const tasks = [...(term?.holdings.values() ?? [])].map(({ spec, phase, task, restoring }) => ({
    id: spec.id,
    partition: spec.partition,
    phase,
    restoring: phase === 'restoring' ? [...restoring.values()] : [],
    waitingIn: task?.waiting?.steps ?? [],
    inputs: (task?.readers ?? []).map((reader, index) => {
      const position = task!.offsets[index].offset;
      return {
        topic: reader.source.topic,
        position,
        lag: Math.max(0, reader.stableOffset - position),
        blockedMs: upkeep.blockedMs(reader),
      };
    }),
  }));
  return { ...counts, tasks };
}
