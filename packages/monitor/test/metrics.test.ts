import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Registry } from 'prom-client';
import { dedupe, defineOperator, map } from 'rxactly';
import { monitor } from 'rxactly/monitor';
import { tap } from 'rxjs';
import { expect, it } from 'vitest';
import { piped, rig, seriesIn, watch } from './support/rig';

const own = 'topology="app",worker="1"';
const counting = (name?: string) =>
  defineOperator({
    kind: 'counting',
    name,
    create(context) {
      const counter = context.counter('constructor');
      return tap(() => counter.add());
    },
  });

it('counts records, duplicates, dead letters, commits and state', async () => {
  const { start, send, advance, cluster } = rig();
  const seen = dedupe<string, any>({ name: 'seen', id: (value) => String(value), within: '1d' });
  const { metrics } = watch(await start(piped([seen, map((value: any) => value.toFixed()), counting()])));
  await advance('1s');
  const before = seriesIn(await metrics());
  expect(before[`rxactly_dead_letters_total{${own},step="map"}`]).toBe(0);

  cluster.setFaults({ request: ({ kind }) => ({ reply: kind === 'EndTxn' ? 300 : 0 }) });
  send(1, 2, 2, 'three');
  await advance('20s');
  const series = seriesIn(await metrics());
  expect(series).toMatchObject({
    'rxactly_live{topology="app"}': 1,
    'rxactly_ready{topology="app"}': 1,
    [`rxactly_state{${own},state="running"}`]: 1,
    [`rxactly_tasks{${own},activity="idle"}`]: 1,
    [`rxactly_records_read_total{${own},topic="input"}`]: 4,
    [`rxactly_records_written_total{${own},topic="output"}`]: 2,
    [`rxactly_records_written_total{${own},topic="dead"}`]: 1,
    [`rxactly_duplicates_dropped_total{${own},step="seen"}`]: 1,
    [`rxactly_dead_letters_total{${own},step="map"}`]: 1,
    [`rxactly_step_events_total{${own},step="counting",event="constructor"}`]: 2,
    [`rxactly_lag_records{${own},topic="input",partition="0"}`]: 0,
    [`rxactly_commit_seconds_sum{${own}}`]: 0.3,
    [`rxactly_recoveries_total{${own}}`]: 0,
    [`rxactly_rebalances_total{${own}}`]: 1,
  });
  const rise = (name: string) => series[name] - before[name];
  expect(['0.25', '0.5', '+Inf'].map((le) => rise(`rxactly_commit_seconds_bucket{${own},le="${le}"}`))).toEqual([
    0, 1, 1,
  ]);
  expect(series[`rxactly_store_memory_bytes{${own},store="seen"}`]).toBeGreaterThan(0);
});

it("tells a partition behind another producer's open transaction from an idle one", async () => {
  const { start, send, advance, openTransaction } = rig({ partitions: 2 });
  const { metrics } = watch(await start(piped([])));
  await openTransaction();
  send(1, 2);
  await advance('1m');
  expect(seriesIn(await metrics())).toMatchObject({
    [`rxactly_tasks{${own},activity="blocked"}`]: 1,
    [`rxactly_tasks{${own},activity="idle"}`]: 1,
    [`rxactly_blocked_seconds{${own},topic="input",partition="0"}`]: expect.closeTo(60, -1),
    [`rxactly_blocked_records{${own},topic="input",partition="0"}`]: 3,
    [`rxactly_blocked_seconds{${own},topic="input",partition="1"}`]: 0,
  });
});

it('drops the lag of a partition that has gone to another instance', async () => {
  const { start, advance } = rig({ partitions: 2 });
  const { metrics } = watch(await start(piped([])));
  const lags = async () => (await metrics()).match(/^rxactly_lag_records/gm);
  await advance('5s');
  expect(await lags()).toHaveLength(2);
  await start(piped([]), 'two');
  await advance('5s');
  expect(await lags()).toHaveLength(1);
});

it("keeps a step's name within its label", async () => {
  const { start, advance } = rig();
  const { metrics } = watch(await start(piped([counting('a"} 1\nforged\\')])));
  await advance('1s');
  expect(await metrics()).toContain(String.raw`step="a\"} 1\nforged\\"`);
});

it.each([Registry.PROMETHEUS_CONTENT_TYPE, Registry.OPENMETRICS_CONTENT_TYPE])(
  "joins a host's registry of type %s, until it is closed",
  async (type) => {
    const { start, advance } = rig();
    const app = await start(piped([]));
    const registry = new Registry<any>();
    registry.setContentType(type);
    const watching = watch(app, { registry });
    await advance('1s');
    expect(seriesIn(await registry.metrics())[`rxactly_rebalances_total{${own}}`]).toBe(1);
    expect(() => monitor(app, { registry })).toThrow(/has a monitor already/);
    await watching.close();
    expect(seriesIn(await registry.metrics())).toEqual({});
  },
);

it('has every metric that the alert rules name, and the manual names every metric', async () => {
  const { metrics } = watch(await rig().start(piped([])));
  const known = [...(await metrics()).matchAll(/^# TYPE (\w+)/gm)].map(([, name]) => name).sort();
  const namesIn = (path: string) => {
    const names = readFileSync(join(import.meta.dirname, '../../..', path), 'utf8').match(/\brxactly_\w+/g)!;
    return [...new Set(names.map((name) => name.replace(/_bucket$/, '')))].sort();
  };
  expect(known).toEqual(expect.arrayContaining(namesIn('examples/alerts/rules.yml')));
  expect(namesIn('docs/monitoring.md')).toEqual(known);
});
