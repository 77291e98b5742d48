import { ConfigError } from '../errors';
import type { Log } from '../log';
import type { Logger } from '../logger';
import type { Clock } from '../time/clock';
import { type Changelog, Copy } from './copy';
import type { Disk, OpenDisk } from './disk';
import { Housekeeper } from './housekeeper';
import { type Engine, LocalTask, sectionName } from './local-task';
import { Restorer } from './restorer';
import { Catalog, type Manifest, nameOf } from './runs/catalog';
import { RunSet } from './runs/run-set';
import type { LocalState, PlannedStore, StateCopy, StoreSize, TaskState } from './task-state';

export interface LocalStateOptions {
  readonly app: string;
  readonly log: Log;
  readonly clusterId: string;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly disk: Disk;
  readonly cacheBytes?: number;
  /** By store name. */
  readonly changelogs: ReadonlyMap<string, Changelog>;
}

const DEFAULT_CACHE_BYTES = 128 << 20;
/** The tables get the rest. */
const SUMMARY_SHARE = 0.2;
const UNCOMMITTED_SHARE = 0.25;
const MOST_UNCOMMITTED_BYTES = 256 << 20;

export async function openLocalState(options: LocalStateOptions): Promise<LocalState> {
  const { cacheBytes = DEFAULT_CACHE_BYTES } = options;
  if (!(Number.isFinite(cacheBytes) && cacheBytes > 0)) {
    throw new ConfigError(`cacheBytes must be a number of bytes above 0, but is ${cacheBytes}.`);
  }
  const disk = await options.disk.open();
  try {
    return await new ProcessState(options, disk, cacheBytes).load();
  } catch (error) {
    await disk.close();
    throw error;
  }
}

class ProcessState implements LocalState, Engine {
  readonly clock: Clock;
  readonly housekeeper: Housekeeper;
  readonly restorer: Restorer;
  uncommittedBytes = 0;
  private readonly catalog: Catalog;
  private readonly byName = new Map<string, Copy>();
  private readonly tasks = new Map<string, LocalTask>();
  private readonly releases = new Set<LocalTask>();
  private closed: Promise<void> | undefined = undefined;

  constructor(
    private readonly options: LocalStateOptions,
    private readonly disk: OpenDisk,
    private readonly cacheBytes: number,
  ) {
    this.clock = options.clock;
    this.catalog = new Catalog(disk, cacheBytes * SUMMARY_SHARE);
    this.housekeeper = new Housekeeper(this.byName, cacheBytes * (1 - SUMMARY_SHARE), this.clock);
    this.restorer = new Restorer(options.log, this.clock, options.logger, this.housekeeper);
  }

  async load(): Promise<this> {
    const { app, clusterId, logger, changelogs } = this.options;
    for (const manifest of await this.catalog.load(app, clusterId, logger)) {
      const changelog = changelogs.get(manifest.store);
      if (!changelog) continue;
      const copy = this.add({ ...manifest, topicId: changelog.topic.id }, changelog);
      if (manifest.topicId !== changelog.topic.id) this.restorer.wipe(copy, 'the changelog was created anew');
    }
    return this;
  }

  task(stores: readonly PlannedStore[], partition: number): TaskState {
    const name = JSON.stringify([partition, ...stores.map(({ definition }) => sectionName(definition)).sort()]);
    const known = this.tasks.get(name);
    if (known) return known;
    const task: LocalTask = new LocalTask(stores, partition, this, () => {
      this.tasks.delete(name);
      this.releases.add(task);
      queueMicrotask(() => void task.release().then(() => this.releases.delete(task)));
    });
    this.tasks.set(name, task);
    return task;
  }

  copies(): StateCopy[] {
    const held = [...this.byName.values()].filter((copy) => copy.offset > 0 && !copy.damage);
    return held.map(({ store, partition, offset }) => ({ store, partition, offset }));
  }

  sizes(): StoreSize[] {
    return [...this.options.changelogs.keys()].map((store) => {
      const copies = [...this.byName.values()].filter((copy) => copy.store === store);
      const diskBytes = copies.reduce((sum, { onDisk }) => sum + onDisk.byteLength, 0);
      return { store, diskBytes, memoryBytes: copies.reduce((sum, { table }) => sum + table.byteLength, 0) };
    });
  }

  /** Never true with nothing to commit, since a commit is what wakes the tasks. */
  get isFull(): boolean {
    const most = Math.min(this.cacheBytes * UNCOMMITTED_SHARE, MOST_UNCOMMITTED_BYTES);
    return this.uncommittedBytes > (this.housekeeper.isBehind ? 0 : most);
  }

  close(): Promise<void> {
    return (this.closed ??= this.shutDown());
  }

  copyOf(store: string, partition: number): Copy {
    const changelog = this.options.changelogs.get(store);
    if (!changelog) throw new ConfigError(`Store "${store}" has no changelog topic.`);
    const empty = { offset: 0, leaderEpoch: -1, syncedAt: this.clock.now(), runs: [] };
    return (
      this.byName.get(nameOf({ store, partition })) ??
      this.add({ store, partition, topicId: changelog.topic.id, ...empty }, changelog)
    );
  }

  private add(manifest: Manifest, changelog: Changelog): Copy {
    const copy = new Copy(changelog, new RunSet(manifest, this.catalog, this.clock), this.clock);
    this.byName.set(nameOf(manifest), copy);
    return copy;
  }

  private async shutDown(): Promise<void> {
    const stopped = this.housekeeper.stop();
    await Promise.all([...this.tasks.values(), ...this.releases].map((task) => task.release()));
    await stopped;
    if (this.housekeeper.failure) this.options.logger.warn(this.housekeeper.failure.message);
    await this.disk.close();
  }
}
