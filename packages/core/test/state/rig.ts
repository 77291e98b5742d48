import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { Codec } from '../../src/codecs/codec';
import { EmbeddedCluster } from '../../src/embedded';
import type { LogProducer } from '../../src/log';
import { RecordKey } from '../../src/records/record-key';
import { FlowRecord, Input } from '../../src/records/stream-record';
import type { Disk } from '../../src/state/disk';
import { lmdbDisk } from '../../src/state/lmdb-disk';
import { openLocalState } from '../../src/state/local-state';
import { memoryDisk } from '../../src/state/memory-disk';
import { claimFolder } from '../../src/state/state-folder';
import type { StoreDefinition } from '../../src/state/store';
import type { LocalState, TaskState } from '../../src/state/task-state';
import type { ScopedClock } from '../../src/time/scoped-clock';
import { VirtualClock } from '../../src/time/virtual-clock';

export const textKeys: Codec<unknown> = {
  format: 'text',
  decode: (bytes, start, end) => bytes.toString('utf8', start, end),
  encode: (value, out) => out.text(value as string),
};

export function record(key: unknown, timestamp = 0, codec = textKeys) {
  const input = new Input({ topic: 'in', topicId: 'in', partition: 0 }, 0, timestamp);
  return new FlowRecord(input, RecordKey.ofValue(codec, key), undefined, timestamp, undefined);
}

export function tempFolder() {
  const path = mkdtempSync(join(tmpdir(), 'rxactly-test-'));
  onTestFinished(() => rmSync(path, { recursive: true, force: true }));
  return path;
}

export const diskIn = (stateDir: string): Disk => ({
  open: async () => (await lmdbDisk(await claimFolder({ app: 'app', stateDir }))).open(),
});

export const never = new AbortController().signal;

interface RigOptions {
  disk?: Disk;
  cacheBytes?: number;
  keyCodec?: Codec<unknown>;
  maxBatchBytes?: number;
  cluster?: EmbeddedCluster;
  clock?: VirtualClock;
}

/** One process with one task, whose transactions the test ends by hand. */
export class Rig {
  readonly clock: VirtualClock;
  readonly cluster: EmbeddedCluster;
  readonly warnings: string[] = [];
  disk: Disk;
  clusterId = 'cluster';
  local!: LocalState;
  task!: TaskState;
  /** Where the last restore of each store began. */
  restoredFrom = new Map<string, number>();
  private ownClock!: ScopedClock;
  private producer: LogProducer | undefined;

  constructor(
    public stores: StoreDefinition<never>[] | StoreDefinition[],
    private readonly options: RigOptions = {},
  ) {
    this.clock = options.clock ?? new VirtualClock();
    this.cluster = options.cluster ?? new EmbeddedCluster({ clock: this.clock, id: 'cluster' });
    this.disk = options.disk ?? memoryDisk();
    for (const { name } of stores) this.createChangelog(name);
  }

  static async start(stores: { name: string }[], options?: RigOptions) {
    const rig = new Rig(stores as StoreDefinition[], options);
    onTestFinished(() => rig.close());
    await rig.open();
    await rig.restore();
    return rig;
  }

  createChangelog(store: string) {
    this.cluster.createTopic({
      name: `app.${store}.changelog`,
      partitions: 40,
      config: { 'cleanup.policy': 'compact' },
    });
  }

  changelog(store = this.stores[0].name) {
    return { topic: `app.${store}.changelog`, partition: 0 };
  }

  /** Runs the clock, with no time passing, while real files are at work too. */
  async run<T>(promise: Promise<T>) {
    let isSettled = false;
    void promise.catch(() => undefined).then(() => (isSettled = true));
    for (await this.clock.settle(); !isSettled; await this.clock.settle()) await new Promise(setImmediate);
    return promise;
  }

  async open() {
    const { maxBatchBytes = 1_000_000, cacheBytes } = this.options;
    const clock = (this.ownClock = this.clock.child());
    const note = (message: string) => void this.warnings.push(message);
    const changelogs = new Map(
      this.stores.map(({ name }) => {
        const [topic] = this.cluster.describeTopics([this.changelog(name).topic]);
        return [name, { topic, maxBatchBytes }];
      }),
    );
    const { disk, clusterId } = this;
    const log = this.cluster.client({ clock });
    const logger = { warn: note, error: note };
    this.local = await this.run(
      openLocalState({ app: 'app', log, clusterId, clock, logger, disk, cacheBytes, changelogs }),
    );
    this.task = this.taskOf(0);
  }

  taskOf(partition: number) {
    const keyCodec = this.options.keyCodec ?? textKeys;
    return this.local.task(
      (this.stores as StoreDefinition[]).map((definition) => ({ definition, keyCodec })),
      partition,
    );
  }

  restore(signal = never) {
    this.restoredFrom.clear();
    return this.run(this.startRestore(signal));
  }

  startRestore(signal = never) {
    return this.task.restore(signal, ({ store, offset }) => {
      if (!this.restoredFrom.has(store)) this.restoredFrom.set(store, offset);
    });
  }

  close() {
    return this.run(this.local.close());
  }

  async restart() {
    await this.close();
    await this.open();
    await this.restore();
  }

  /** For a memory disk only. */
  async crash() {
    this.ownClock.cut();
    await this.open();
    await this.restore();
  }

  /** Seals the finished slices and writes them, leaving the transaction open. */
  async send(task = this.task) {
    const sealed = task.seal();
    const producer = (this.producer ??= await this.run(this.cluster.client().producer(crypto.randomUUID(), 900_000)));
    const offsets = sealed.batches.length > 0 ? await this.run(producer.produce(sealed.batches)) : [];
    return {
      batches: sealed.batches,
      end: (outcome: 'commit' | 'abort') => this.run(producer.end(outcome)),
      confirm: (known = offsets) => sealed.confirm(known),
    };
  }

  async commit(oldestTimestamp?: number, task = this.task) {
    task.finishSlice([], oldestTimestamp);
    const sent = await this.send(task);
    await sent.end('commit');
    sent.confirm();
    await this.clock.settle();
    return sent.batches.reduce((sum, batch) => sum + batch.count, 0);
  }
}
