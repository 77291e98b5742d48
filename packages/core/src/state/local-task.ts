import { setMaxListeners } from 'node:events';
import { ConfigError, RxactlyError } from '../errors';
import type { OutgoingBatch, Position } from '../log';
import type { Clock } from '../time/clock';
import { changelogBatches } from './changelog-writer';
import type { Copy } from './copy';
import { Expiry } from './expiry';
import { flushOrWipe, type Housekeeper } from './housekeeper';
import { readProgress, writeProgress } from './progress';
import type { Restorer } from './restorer';
import type { Store, StoreDefinition } from './store';
import type { HeldWrites, PlannedStore, RestoreProgress, SealedState, TaskState } from './task-state';
import { TaskStore } from './task-store';

/** What the tasks of a process share. */
export interface Engine {
  readonly clock: Clock;
  readonly housekeeper: Housekeeper;
  readonly restorer: Restorer;
  /** In finished slices and transactions, over all tasks. */
  uncommittedBytes: number;
  copyOf(store: string, partition: number): Copy;
}

/** With each slice, expiry looks at this many entries, and at one more for every few bytes that the slice wrote. */
const LEAST_EXPIRY_VISITS = 512;
const BYTES_PER_EXPIRY_VISIT = 6;

export class LocalTask implements TaskState {
  private readonly copies: Copy[] = [];
  private readonly expiries = new Map<Copy, Expiry[]>();
  private readonly sections = new Map<string, { own: Store<unknown>; committed: Store<unknown> }>();
  private readonly oldest = new Map<Copy, Map<string, number>>();
  private readonly readers = new Set<AbortController>();
  private held: HeldWrites[] = [];
  private uncommittedBytes = 0;
  private transaction: SealedState | undefined = undefined;
  private lastSliceTime = -Infinity;
  private released: Promise<void> | undefined = undefined;

  constructor(
    stores: readonly PlannedStore[],
    partition: number,
    private readonly engine: Engine,
    private readonly onRelease: () => void,
  ) {
    for (const { definition, keyCodec } of stores) {
      const { name, section, expireAfter } = definition;
      if (this.sections.has(sectionName(definition))) continue;
      const copy = engine.copyOf(name, partition);
      if (!this.copies.includes(copy)) this.copies.push(copy);
      const expiry = expireAfter === undefined ? undefined : new Expiry(copy, section, expireAfter);
      if (expiry) this.expiries.set(copy, [...(this.expiries.get(copy) ?? []), expiry]);
      this.sections.set(sectionName(definition), {
        own: new TaskStore(definition, keyCodec, copy, expiry, false),
        committed: new TaskStore(definition, keyCodec, copy, expiry, true),
      });
    }
  }

  restore(signal: AbortSignal, onProgress: (progress: RestoreProgress) => void): Promise<void> {
    return this.readChangelogs(signal, (copy, own) => this.engine.restorer.restore(copy, own, onProgress));
  }

  async follow(signal: AbortSignal, onCaughtUp: () => void): Promise<void> {
    if (this.copies.length === 0 && !signal.aborted) {
      onCaughtUp();
      return new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener('abort', () => resolve())));
    }
    const behind = new Set(this.copies);
    try {
      await this.readChangelogs(signal, (copy, own) =>
        this.engine.restorer.follow(copy, own, (isCaughtUp) => {
          if (isCaughtUp) behind.delete(copy);
          else behind.add(copy);
          if (behind.size === 0) onCaughtUp();
        }),
      );
    } catch (error) {
      if (!signal.aborted && !this.released) throw error;
    }
  }

  positions(): ReadonlyMap<string, readonly Position[]> {
    const positions = new Map<string, readonly Position[]>();
    for (const copy of this.copies) {
      const progress = readProgress(copy, true);
      if (progress) positions.set(copy.store, progress.positions);
    }
    return positions;
  }

  store<V>(definition: StoreDefinition<V>): Store<V> {
    return this.section(definition).own as Store<V>;
  }

  committed<V>(definition: StoreDefinition<V>): Pick<Store<V>, 'get' | 'has' | 'range'> {
    const store = this.section(definition).committed as Store<V>;
    return { get: (key) => store.get(key), has: (key) => store.has(key), range: (range) => store.range(range) };
  }

  hold(writes: HeldWrites): void {
    this.held.push(writes);
  }

  savepoint(): void {
    const { copies, held } = this;
    for (let index = 0; index < held.length; index++) held[index].savepoint();
    for (let index = 0; index < copies.length; index++) copies[index].savepoint.at = copies[index].table.arena.end;
  }

  rollBackToSavepoint(): void {
    for (const writes of this.held) writes.rollBack();
    for (const copy of this.copies) copy.rollBackTo(copy.savepoint);
  }

  discardSlice(): void {
    this.held = [];
    for (const copy of this.copies) copy.rollBackTo(copy.finished);
  }

  finishSlice(positions: readonly Position[], oldestTimestamp: number | undefined): void {
    for (const writes of this.held.splice(0)) writes.write();
    this.checkHealth();
    const horizon = oldestTimestamp === undefined ? undefined : this.horizonAt(oldestTimestamp);
    for (const copy of this.copies) {
      const { arena } = copy.table;
      const oldest = this.oldestOf(copy);
      const visits = LEAST_EXPIRY_VISITS + Math.ceil((arena.end - copy.finished.at) / BYTES_PER_EXPIRY_VISIT);
      for (const expiry of this.expiries.get(copy) ?? []) {
        oldest.set(expiry.section, expiry.advance(oldest.get(expiry.section) ?? Infinity, horizon, visits));
      }
      if (arena.end > copy.finished.at) writeProgress(copy, { positions, oldest });
    }
    for (const copy of this.copies) copy.finished.at = copy.savepoint.at = copy.table.arena.end;
    this.countUncommitted();
  }

  get finishedBytes(): number {
    return this.copies.reduce((sum, copy) => sum + copy.finished.at - copy.sealed.at, 0);
  }

  seal(): SealedState {
    if (this.copies.some((copy) => copy.sealed.at > copy.committed.at)) {
      throw new RxactlyError("A task's state was sealed again before its transaction had ended.");
    }
    const now = this.engine.clock.now();
    const owners: Copy[] = [];
    const batches: OutgoingBatch[] = [];
    for (const copy of this.copies) {
      if (copy.finished.at === copy.sealed.at) continue;
      for (const batch of changelogBatches(copy, now)) owners[batches.push(batch) - 1] = copy;
      copy.sealed.at = copy.finished.at;
    }
    const transaction: SealedState = {
      batches,
      confirm: (baseOffsets) => {
        if (this.transaction !== transaction) return;
        this.transaction = undefined;
        owners.forEach((copy, index) => {
          // With no offset, a later restore replays this transaction, which does no harm.
          if (!(baseOffsets[index] >= 0)) return;
          copy.offset = Math.max(copy.offset, baseOffsets[index] + batches[index].count);
          copy.leaderEpoch = -1;
        });
        this.commit(now);
      },
    };
    return (this.transaction = transaction);
  }

  dropUncommitted(): void {
    if (this.released) return;
    this.held = [];
    for (const copy of this.copies) copy.rollBackTo(copy.committed);
    this.transaction = undefined;
    this.forgetExpiry();
    this.countUncommitted();
  }

  release(): Promise<void> {
    if (this.released) return this.released;
    this.dropUncommitted();
    for (const reader of this.readers) reader.abort();
    this.onRelease();
    const { housekeeper } = this.engine;
    const free = async (copy: Copy): Promise<void> => {
      await housekeeper.guard(() => flushOrWipe(copy));
      copy.evict();
      copy.onDisk.freeMemory();
    };
    return (this.released = Promise.all(this.copies.map(free)).then(() => housekeeper.wake()));
  }

  private commit(sealedAt: number): void {
    for (const copy of this.copies) {
      copy.committed.at = copy.sealed.at;
      copy.syncedAt = sealedAt;
      copy.collectGarbage();
    }
    this.countUncommitted();
    if (this.copies.length > 0) this.engine.housekeeper.wake();
  }

  /** If one fails the others are called off, so that none changes a copy after this has settled. */
  private async readChangelogs(
    signal: AbortSignal,
    read: (copy: Copy, signal: AbortSignal) => Promise<void>,
  ): Promise<void> {
    if (this.copies.some((copy) => copy.table.arena.end > copy.committed.at)) {
      throw new RxactlyError("A task's state cannot be restored while it has uncommitted changes.");
    }
    if (this.copies.length === 0) return;
    this.forgetExpiry();
    const reader = new AbortController();
    setMaxListeners(0, reader.signal);
    const abort = (): void => reader.abort(signal.reason);
    if (signal.aborted || this.released) abort();
    signal.addEventListener('abort', abort);
    this.readers.add(reader);
    try {
      await Promise.all(this.copies.map((copy) => read(copy, reader.signal)));
    } finally {
      abort();
      signal.removeEventListener('abort', abort);
      this.readers.delete(reader);
    }
  }

  private checkHealth(): void {
    if (this.copies.length === 0) return;
    if (this.engine.housekeeper.failure) throw this.engine.housekeeper.failure;
    for (const copy of this.copies) if (copy.damage) throw copy.damage;
  }

  /** A slice may be a single record. One dated ahead of the clock counts only as far as the slice before it. */
  private horizonAt(time: number): number {
    const now = this.engine.clock.now();
    const horizon = time <= now ? time : Math.min(this.lastSliceTime, now);
    this.lastSliceTime = time;
    return horizon;
  }

  private oldestOf(copy: Copy): Map<string, number> {
    if (!this.oldest.has(copy)) this.oldest.set(copy, new Map(readProgress(copy, true)?.oldest));
    return this.oldest.get(copy)!;
  }

  private forgetExpiry(): void {
    this.oldest.clear();
    this.lastSliceTime = -Infinity;
    for (const expiries of this.expiries.values()) for (const expiry of expiries) expiry.reset();
  }

  private countUncommitted(): void {
    const bytes = this.copies.reduce((sum, copy) => sum + copy.finished.at - copy.committed.at, 0);
    this.engine.uncommittedBytes += bytes - this.uncommittedBytes;
    this.uncommittedBytes = bytes;
  }

  private section(definition: Pick<StoreDefinition, 'name' | 'section'>): {
    own: Store<unknown>;
    committed: Store<unknown>;
  } {
    const found = this.sections.get(sectionName(definition));
    if (found) return found;
    throw new ConfigError(`Store "${definition.name}" is used by a step that does not list it among its stores.`);
  }
}

export function sectionName({ name, section }: Pick<StoreDefinition, 'name' | 'section'>): string {
  return `${name}/${section}`;
}
