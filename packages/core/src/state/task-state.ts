import type { Codec } from '../codecs/codec';
import type { OutgoingBatch, Position } from '../log';
import type { Store, StoreDefinition } from './store';

/** A store, with the codec of the record keys in it. */
export interface PlannedStore {
  readonly definition: StoreDefinition;
  readonly keyCodec: Codec<unknown>;
}

/** All the state of one process: its folder, its cache, and each task's share of both. */
export interface LocalState {
  /** The same object for the same stores and partition, until it is released. */
  task(stores: readonly PlannedStore[], partition: number): TaskState;
  /** How far each changelog partition that this process has a copy of is applied. */
  copies(): StateCopy[];
  sizes(): StoreSize[];
  /** The cache is full of changes that are not committed. Tasks then start no slice, and the committer hurries. */
  readonly isFull: boolean;
  /** Writes out what is committed, and unlocks the folder. */
  close(): Promise<void>;
}

export interface StateCopy {
  readonly store: string;
  readonly partition: number;
  readonly offset: number;
}

/** Of all the partitions that this process has a copy of. */
export interface StoreSize {
  readonly store: string;
  readonly diskBytes: number;
  readonly memoryBytes: number;
}

export interface RestoreProgress {
  readonly store: string;
  readonly partition: number;
  readonly offset: number;
  readonly endOffset: number;
}

/**
 * One task's stores. A write belongs to the open slice, then to the finished slices, then to a transaction, and is
 * then committed. The task reads all four; the host and the disk see only the last.
 */
export interface TaskState {
  /**
   * Applies the changelogs up to where they end now, open transactions included. Only with nothing uncommitted.
   * Aborting rejects it, and keeps what was applied.
   */
  restore(signal: AbortSignal, onProgress: (progress: RestoreProgress) => void): Promise<void>;
  /** Keeps up with another owner's commits until aborted. Calls back each time that it has caught up. */
  follow(signal: AbortSignal, onCaughtUp: () => void): Promise<void>;
  /** The input positions that each store's committed state reflects, as of the last commit that changed it. */
  positions(): ReadonlyMap<string, readonly Position[]>;

  store<V>(definition: StoreDefinition<V>): Store<V>;
  /** What is committed, read-only. */
  committed<V>(definition: StoreDefinition<V>): Pick<Store<V>, 'get' | 'has' | 'range'>;

  /** Has these writes follow the savepoints of the open slice, and be made as it is finished. */
  hold(writes: HeldWrites): void;
  /** Marks a point in the open slice. It is called before every input, so it costs next to nothing. */
  savepoint(): void;
  /** Undoes the writes since the savepoint. */
  rollBackToSavepoint(): void;
  /** Undoes the writes of the open slice. */
  discardSlice(): void;
  /**
   * Ends the open slice, after which the inputs stand at `positions`. `oldestTimestamp` is the least record time in
   * the slice, if it had records: expiry goes by it, so that one record dated years ahead removes nothing.
   */
  finishSlice(positions: readonly Position[], oldestTimestamp: number | undefined): void;
  /** About how many changelog bytes the finished slices hold. */
  readonly finishedBytes: number;
  /** Hands the finished slices to a transaction, also while a slice is open. One transaction at a time. */
  seal(): SealedState;
  /** Goes back to what is committed. A `restore` then brings in any transaction whose outcome was unknown. */
  dropUncommitted(): void;
  /** Drops what is uncommitted and frees the cache. The local copy stays on the disk. */
  release(): Promise<void>;
}

/** Changes that wait in memory for the end of a slice, which is cheaper where most of its records make one. */
export interface HeldWrites {
  savepoint(): void;
  rollBack(): void;
  write(): void;
}

export interface SealedState {
  /** One changelog record per changed key. */
  readonly batches: readonly OutgoingBatch[];
  /** The transaction committed. Takes each batch's base offset, or -1 where that is unknown. */
  confirm(baseOffsets: readonly number[]): void;
}
