import { startApp } from '@rxactly/core/app/start-app';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import { systemClock } from '@rxactly/core/time/clock';
import { ScopedClock } from '@rxactly/core/time/scoped-clock';
import { setTimeout as sleep } from 'node:timers/promises';
import { json, nullable, text, topic, type Topology } from 'rxactly';
import { expect, onTestFinished } from 'vitest';

export interface Payment {
  id: number;
  cents: number;
}

export const payments = topic('payments', { key: text(), value: json<Payment>() });
export const receipts = topic('receipts', { key: text(), value: nullable(json<any>()) });
const PARTITIONS = 2;
let rigs = 0;

export async function until<T>(check: () => T | Promise<T>): Promise<T> {
  for (const deadline = Date.now() + 60_000; ; await sleep(20)) {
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

/** Apps on the embedded log in real time, for one test. `name` is new to the database. */
export function rig() {
  const name = `t${++rigs}`;
  const cluster = new EmbeddedCluster();
  const warnings: string[] = [];
  const totals: Record<string, number> = {};
  const crashes: (() => void)[] = [];
  let sent = 0;
  for (const topicName of ['payments', 'receipts', 'dead'])
    cluster.createTopic({ name: topicName, partitions: PARTITIONS });
  onTestFinished(() => {
    for (const crash of crashes) crash();
    cluster.close();
  });

  const append = (topicName: string, partition: number, key: string | null, value: unknown) =>
    cluster.append({ topic: topicName, partition }, [
      {
        key: key === null ? null : Buffer.from(key),
        value: value === null ? null : Buffer.isBuffer(value) ? value : Buffer.from(JSON.stringify(value)),
        timestamp: Date.now(),
      },
    ]);
  const raw = (topicName: string) => [0, 1].flatMap((partition) => cluster.read({ topic: topicName, partition }));
  const groupOffsets = (topicName = 'payments') =>
    cluster.committedOffsets(
      name,
      [0, 1].map((partition) => ({ topic: topicName, partition })),
    );

  return {
    ...{ name, cluster, warnings, totals, append, raw, groupOffsets },
    /** Payments for four accounts, which `totals` adds up. */
    pay(count: number) {
      for (const end = sent + count; sent < end; sent++) {
        const account = `a${sent % 4}`;
        append('payments', sent % PARTITIONS, account, { id: sent, cents: sent + 1 });
        totals[account] = (totals[account] ?? 0) + sent + 1;
      }
    },
    read: (topicName: string) =>
      raw(topicName).map(({ key, value }) => ({ key: key && String(key), value: value && JSON.parse(String(value)) })),
    /** The same `instance` takes its predecessor's place at once. */
    async start(topology: Topology, instance = 'one') {
      const clock = new ScopedClock(systemClock);
      const log = cluster.client({ name: instance, clock });
      const logger = { warn: (message: string) => warnings.push(message), error: () => {} };
      const platform = { log, clock, id: instance, openDisk: async () => memoryDisk() };
      const app = await startApp(topology, { instance, logger, sessionTimeout: '60s' }, platform);
      const failure = app.done.then(
        () => new Error('The app did not fail.'),
        (error: Error) => error,
      );
      const crash = () => {
        log.cut();
        clock.cut();
        app.halt();
      };
      crashes.push(crash);
      return { crash, failure, ready: app.ready, stop: app.stop.bind(app), status: app.status.bind(app) };
    },
    untilWarned: (pattern: RegExp) => until(() => expect(warnings.join('\n')).toMatch(pattern)),
  };
}

export type Rig = ReturnType<typeof rig>;
