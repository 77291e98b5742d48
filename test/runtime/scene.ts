import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { batchesOf, rawRecordsOf } from '@rxactly/core/records/raw-record';
import { kafkaLog } from '@rxactly/kafka';
import { reapOnExit } from '@rxactly/testing/servers/reaper';
import { AssignerProtocol, Kafka, logLevel, Partitioners } from 'kafkajs';
import { type App, run, type RunOptions, type Topology } from 'rxactly';
import { expect, test as plainTest } from 'vitest';
import type { Entry } from './ledger';
import type { ProcessSetting } from './ledger-process';

const KEYS = 40;
const quiet = { warn: () => {}, error: () => {} };

/** Retries until the check passes. */
export async function until<T>(check: () => T | Promise<T>, timeoutMs = 90_000): Promise<T> {
  for (const deadline = Date.now() + timeoutMs; ; await sleep(50)) {
    try {
      return await check();
    } catch (error) {
      if (Date.now() > deadline) throw error;
    }
  }
}

export function gate() {
  let open!: () => void;
  return { opened: new Promise<void>((resolve) => (open = resolve)), open };
}

export const partitionsOf = (app: App) =>
  app
    .status()
    .tasks.flatMap(({ phase, partition }) => (phase === 'running' ? [partition] : []))
    .sort((a, b) => a - b);

export const untilShares = (apps: App[], counts: number[]) =>
  until(() => expect(apps.map((app) => partitionsOf(app).length)).toEqual(counts));

export const failureOf = (app: App) =>
  app.done.then(
    () => Promise.reject(new Error('The app did not fail.')),
    (error: Error) => error,
  );

export interface Addresses {
  brokers: string[];
  directBrokers?: string[];
}

/** A `test` whose `scene` has an app's name, the topics `NAME-in` and `NAME-out`, and cleans up after itself. */
export function testOn(addresses: () => Addresses) {
  return plainTest.extend<{ scene: Scene }>({
    // eslint-disable-next-line no-empty-pattern
    async scene({}, use) {
      const scene = new Scene(await openCluster(addresses()), await mkdtemp(join(tmpdir(), 'rxactly-test-')));
      await use(scene);
      await scene.close();
    },
  });
}

type Cluster = Awaited<ReturnType<typeof openCluster>>;

async function openCluster({ brokers, directBrokers = brokers }: Addresses) {
  const kafka = new Kafka({ brokers: directBrokers, logLevel: logLevel.NOTHING, connectionTimeout: 10_000 });
  const admin = kafka.admin();
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  const log = kafkaLog({ brokers: directBrokers, connectionTimeout: 10_000 }, quiet);
  await Promise.all([admin.connect(), producer.connect()]);
  const close = () => Promise.all([admin.disconnect(), producer.disconnect(), log.close()]);
  return { brokers, admin, producer, log, close };
}

interface ProcessEvent {
  event: string;
  pid: number;
  isWorker: boolean;
  message?: string;
}

export class Scene {
  readonly name = `test-${randomUUID()}`;
  readonly input = `${this.name}-in`;
  readonly output = `${this.name}-out`;
  readonly sent: { key: string; id: number }[] = [];
  readonly warnings: string[] = [];
  private readonly cleanUps: (() => unknown)[] = [];

  constructor(
    readonly cluster: Cluster,
    readonly folder: string,
  ) {}

  get admin() {
    return this.cluster.admin;
  }

  get kafka() {
    return { brokers: this.cluster.brokers, connectionTimeout: 10_000 };
  }

  async create(partitions: number, outputConfig: Record<string, string> = {}) {
    await Promise.all([this.createTopic(this.input, partitions), this.createTopic(this.output, 2, outputConfig)]);
  }

  createTopic(name: string, partitions: number, config: Record<string, string> = {}) {
    return this.cluster.log.createTopic({ name, partitions, config });
  }

  /** Sends entries that are numbered on from the last, over many keys, or to one partition under one key. */
  async send(count: number, { topic = this.input, partition = undefined as number | undefined } = {}) {
    const messages = Array.from({ length: count }, () => {
      const id = this.sent.length;
      const key = `${topic.slice(this.name.length)}/${partition === undefined ? id % KEYS : `p${partition}`}`;
      this.sent.push({ key, id });
      return { key, partition, value: JSON.stringify({ id }) };
    });
    await this.cluster.producer.send({ topic, messages });
  }

  /** Another program's transaction on the input, with one entry in it. */
  async openTransaction(id: number) {
    const producer = await this.cluster.log.producer(`${this.name}-foreign`, 120_000);
    const record = { key: Buffer.from('foreign'), value: Buffer.from(JSON.stringify({ id })), timestamp: Date.now() };
    await producer.produce(batchesOf({ topic: this.input, partition: 0 }, [record]));
    return producer;
  }

  /** Sends until the result is called. */
  load(topic = this.input) {
    let isOn = true;
    const sending = (async () => {
      for (; isOn; await sleep(100)) await this.send(KEYS, { topic });
    })();
    const stop = () => ((isOn = false), sending);
    this.cleanUps.push(stop);
    return stop;
  }

  async run(topology: Topology, options: Partial<RunOptions> = {}) {
    const app = await run(topology, {
      kafka: this.kafka,
      stateDir: join(this.folder, options.instance ?? randomUUID()),
      logger: { warn: (message) => this.warnings.push(message), error: () => {} },
      // So that a busy machine evicts nobody.
      sessionTimeout: '30s',
      ...options,
    });
    this.cleanUps.push(() => app.stop({ leave: true }));
    return app;
  }

  /** Runs the topology until it has done all that was sent. */
  async runThrough(topology: Topology, options: Partial<RunOptions> = {}) {
    const app = await this.run(topology, options);
    await this.untilDone();
    await app.stop();
  }

  /** A counting ledger in a process of its own, which the `launcher` starts if there is one. */
  spawn(
    options: Partial<RunOptions> = {},
    more: Pick<ProcessSetting, 'block' | 'mishap'> = {},
    launcher: string[] = [],
  ) {
    const stateDir = join(this.folder, options.instance ?? randomUUID());
    const setting: ProcessSetting = { name: this.name, options: { kafka: this.kafka, stateDir, ...options }, ...more };
    const script = join(import.meta.dirname, 'ledger-process.ts');
    const [command, ...args] = [...launcher, process.execPath, '--import', 'tsx', script, JSON.stringify(setting)];
    const child = spawn(command, args, { stdio: ['ignore', 'pipe', 'inherit'] });
    child.on('exit', reapOnExit(child.pid!));
    const events: ProcessEvent[] = [];
    createInterface({ input: child.stdout }).on('line', (line) => events.push(JSON.parse(line) as ProcessEvent));
    /** Resolves once its workers, which share its output, have gone too. */
    const exitCode = once(child, 'close').then(([code]) => code as number | null);
    const kill = (signal: NodeJS.Signals) => (child.kill(signal), exitCode);
    this.cleanUps.push(() => kill('SIGKILL'));
    const all = (name: string) => events.filter(({ event }) => event === name);
    const said = (name: string, times = 1) => until(() => expect(all(name).length).toBeGreaterThanOrEqual(times));
    return { all, said, kill, exitCode };
  }

  /** What a committed reader gets now. */
  async read(topic = this.output) {
    const { log } = this.cluster;
    const [{ id: topicId, partitions }] = await log.describeTopics([topic]);
    const records: (Entry & { key: string })[] = [];
    for (let partition = 0; partition < partitions; partition++) {
      for (let offset = 0, end = 1; offset < end;) {
        const chunk = await log.fetch({ topic, topicId, partition, offset, wait: false });
        for (const { key, value } of rawRecordsOf(chunk, offset))
          records.push({ key: String(key), ...(JSON.parse(String(value)) as Entry) });
        ({ nextOffset: offset, stableOffset: end } = chunk);
      }
    }
    return records;
  }

  async ids(topic = this.output) {
    return (await this.read(topic)).map(({ id }) => id).sort((a, b) => a - b);
  }

  /** Resolves when all that was sent before the call has come out. */
  async untilDone(wanted = this.sent.map(({ id }) => id)) {
    await until(async () => {
      const found = new Set(await this.ids());
      expect(wanted.filter((id) => !found.has(id)).slice(0, 10), `missing, after: ${this.warnings.join('\n')}`).toEqual(
        [],
      );
    });
  }

  /** Each entry came out once, in order per key, and with the right count if it has one. */
  async expectExactlyOnce(sent = this.sent) {
    await this.untilDone(sent.map(({ id }) => id));
    const records = await this.read();
    const byKey = <T extends { key: string }>(list: T[]) => list.toSorted((a, b) => a.key.localeCompare(b.key));
    const counts = new Map<string, number>();
    const count = (key: string) => counts.set(key, (counts.get(key) ?? 0) + 1).get(key);
    const isCounted = records.some(({ n }) => n !== undefined);
    expect(byKey(records)).toEqual(byKey(sent).map((one) => (isCounted ? { ...one, n: count(one.key) } : one)));
  }

  /** How many partitions each member has, as Kafka's own tools see it. */
  async shares() {
    const [{ state, members }] = (await this.admin.describeGroups([this.name])).groups;
    expect(state).toBe('Stable');
    return members
      .map(({ memberAssignment }) => AssignerProtocol.MemberAssignment.decode(memberAssignment)!.assignment)
      .map((assignment) => Object.values(assignment).flat().length)
      .sort();
  }

  untilShares(counts: number[]) {
    return until(async () => expect(await this.shares()).toEqual(counts));
  }

  untilWarned(pattern: RegExp) {
    return until(() => expect(this.warnings.join('\n')).toMatch(pattern));
  }

  async close() {
    await Promise.allSettled(this.cleanUps.map((cleanUp) => cleanUp()));
    await this.cluster.close();
    await rm(this.folder, { recursive: true, force: true });
  }
}
