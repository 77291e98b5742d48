import { startApp } from '@rxactly/core/app/start-app';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { batchesOf } from '@rxactly/core/records/raw-record';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import { systemClock } from '@rxactly/core/time/clock';
import { VirtualClock } from '@rxactly/core/time/virtual-clock';
import { type App, deadLetter, json, text, to, topic, topology } from 'rxactly';
import { monitor, type MonitorOptions } from 'rxactly/monitor';
import { onTestFinished } from 'vitest';

export const input = topic('input', { key: text(), value: json<any>() });
export const output = topic('output', { key: text(), value: json<any>() });

export const piped = (operators: any[], { name = 'app', setsAside = true } = {}) =>
  topology(name, ({ from }) => (from(input).pipe as any)(...operators, to(output)), {
    onError: setsAside ? deadLetter('dead') : undefined,
  });

/** Apps on an embedded cluster, in virtual time unless `isRealTime`. */
export function rig({ partitions = 1, isRealTime = false } = {}) {
  const virtual = new VirtualClock();
  const clock = isRealTime ? systemClock : virtual;
  const run = <T>(work: Promise<T>) => (isRealTime ? work : virtual.run(work));
  const cluster = new EmbeddedCluster({ clock });
  for (const name of ['input', 'output', 'dead']) cluster.createTopic({ name, partitions });
  const apps: { halt(): void }[] = [];
  onTestFinished(() => {
    for (const app of apps) app.halt();
    cluster.close();
  });
  const recordOf = (value: unknown) => ({
    key: Buffer.from('a'),
    value: Buffer.from(JSON.stringify(value)),
    timestamp: clock.now(),
  });
  return {
    cluster,
    run,
    advance: (duration) => virtual.advance(duration),
    async start(definition, id = 'one', options = {}) {
      const platform = { log: cluster.client({ name: id }), clock, id, openDisk: async () => memoryDisk() };
      const app = await run(startApp(definition, { logger: { warn() {}, error() {} }, ...options }, platform));
      apps.push(app);
      return app;
    },
    send: (...values: unknown[]) => cluster.append({ topic: 'input', partition: 0 }, values.map(recordOf)),
    async openTransaction(partition = 0) {
      const producer = await run(cluster.client().producer('foreign', 900_000));
      await run(producer.produce(batchesOf({ topic: 'input', partition }, [recordOf('foreign')])));
      return producer;
    },
  };
}

export function watch(apps: App | App[], options?: MonitorOptions) {
  const watching = monitor(apps, options);
  onTestFinished(() => watching.close());
  return watching;
}

/** The value of each series, by its name and labels. */
export const seriesIn = (exposition: string): Record<string, number> =>
  Object.fromEntries(
    [...exposition.matchAll(/^(rxactly_.*) (\S+)$/gm)].map(([, name, value]) => [name, Number(value)]),
  );
