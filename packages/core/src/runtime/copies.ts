import type { MemberReport } from '../group/assignment';
import { isLogError } from '../log';
import type { LocalState, RestoreProgress, StoreSize, TaskState } from '../state/task-state';
import type { TaskSpec } from '../task/task-host';
import { storeNames } from '../topology/plan';
import type { Trouble } from './trouble';

interface Copy {
  readonly spec: TaskSpec;
  state: TaskState | undefined;
  following: AbortController | undefined;
  isCaughtUp: boolean;
}

export interface CopiesHost {
  readonly trouble: Trouble;
  onCaughtUp(): void;
  fail(error: unknown): void;
}

/** The task states that a process has open: those that it works on, and those that it follows. */
export class Copies {
  private readonly open = new Map<string, Copy>();
  /** Restoring, following and releasing one state take turns. */
  private readonly turns = new Map<string, Promise<unknown>>();

  constructor(
    private readonly local: LocalState,
    private readonly host: CopiesHost,
  ) {}

  get isFull(): boolean {
    return this.local.isFull;
  }

  sizes(): StoreSize[] {
    return this.local.sizes();
  }

  report(): MemberReport['copies'] {
    const copies = new Map(
      this.local.copies().map((copy) => [`${copy.store}/${copy.partition}`, { ...copy, isCaughtUp: false }]),
    );
    for (const { spec, isCaughtUp } of this.open.values()) {
      for (const store of isCaughtUp ? storeNames(spec.part) : []) {
        const key = `${store}/${spec.partition}`;
        // A copy of an empty changelog is caught up too.
        copies.set(key, { store, partition: spec.partition, offset: copies.get(key)?.offset ?? 0, isCaughtUp });
      }
    }
    return [...copies.values()];
  }

  isCaughtUp(spec: TaskSpec): boolean {
    return this.open.get(keyOf(spec))?.isCaughtUp ?? false;
  }

  restore(spec: TaskSpec, signal: AbortSignal, onProgress: (progress: RestoreProgress) => void): Promise<TaskState> {
    const copy = this.copyFor(spec);
    copy.following?.abort();
    copy.following = undefined;
    return this.inTurn(copy, async (state) => {
      await state.restore(signal, onProgress);
      copy.isCaughtUp = true;
      return state;
    });
  }

  /** Follows some states, leaves those in use alone, and releases the rest. */
  keep(inUse: readonly TaskSpec[], followed: readonly TaskSpec[]): void {
    const used = new Set(inUse.map(keyOf));
    const kept = new Set([...used, ...followed.map(keyOf)]);
    for (const [key, copy] of this.open) {
      if (kept.has(key)) continue;
      this.open.delete(key);
      copy.following?.abort();
      this.inTurn(copy, (state) => state.release()).catch((error: unknown) => this.host.fail(error));
    }
    for (const spec of followed)
      if (spec.part.stores.length > 0 && !used.has(keyOf(spec))) this.follow(this.copyFor(spec));
  }

  async close(): Promise<void> {
    for (const copy of this.open.values()) copy.following?.abort();
    await Promise.all(this.turns.values());
    await this.local.close();
  }

  private follow(copy: Copy): void {
    if (copy.following) return;
    const { signal } = (copy.following = new AbortController());
    const onCaughtUp = (): void => {
      if (copy.isCaughtUp) return;
      copy.isCaughtUp = true;
      this.host.onCaughtUp();
    };
    const follow = (state: TaskState): Promise<void> =>
      this.host.trouble.persist('Following a changelog', signal, () => state.follow(signal, onCaughtUp));
    // A stopping app closes its log before its state.
    this.inTurn(copy, follow).catch(
      (error: unknown) => signal.aborted || isLogError(error, 'closed') || this.host.fail(error),
    );
  }

  private copyFor(spec: TaskSpec): Copy {
    if (!this.open.has(keyOf(spec)))
      this.open.set(keyOf(spec), { spec, state: undefined, following: undefined, isCaughtUp: false });
    return this.open.get(keyOf(spec))!;
  }

  private inTurn<T>(copy: Copy, use: (state: TaskState) => Promise<T>): Promise<T> {
    const { spec } = copy;
    const before = this.turns.get(keyOf(spec)) ?? Promise.resolve();
    const turn = before.then(() => use((copy.state ??= this.local.task(spec.stores, spec.partition))));
    this.turns.set(
      keyOf(spec),
      turn.catch(() => {}),
    );
    return turn;
  }
}

function keyOf({ part, partition }: TaskSpec): string {
  return `${part.stores[0]?.definition.name}/${partition}`;
}
