import { type TestApp, testApp, type TestAppOptions } from '@rxactly/testing';
import { onTestFinished } from 'vitest';
import { type Builder, json, nullable, text, topic, type Topic, topology } from '../../src';
import { murmur2 } from '../../src/records/partitioners';
import type { TopologyOptions } from '../../src/topology/topology';

export const named = (name: string) => topic(name, { key: text(), value: nullable(json<any>()) });
export const [payments, accounts, others, results] = ['payments', 'accounts', 'others', 'results'].map(named);

export const build = (wire: (builder: Builder) => unknown, options?: TopologyOptions) => topology('app', wire, options);

export async function start(
  wire: (builder: Builder) => unknown,
  { onError, ...options }: TestAppOptions & TopologyOptions = {},
) {
  const app = await testApp(build(wire, { onError }), options);
  onTestFinished(() => app.stop());
  return app;
}

export type Entry = readonly [key: string | null, value: unknown, timestamp?: number];

export const messages = (...entries: Entry[]) => entries.map(([key, value, timestamp]) => ({ key, value, timestamp }));
export const entriesOf = (app: Pick<TestApp, 'read'>, of = results) =>
  app.read(of).map(({ key, value }) => [key, value]);
export const both = (left: unknown, right: unknown) => [left, right];

/** Adds records that the app has no chance to read before the next action. */
export function addBacklog(app: TestApp, { name }: Topic, entries: readonly Entry[]) {
  const [{ partitions }] = app.cluster.describeTopics([name]);
  const records = entries.map(([key, value, timestamp = app.now()]) => ({
    key: Buffer.from(key!),
    value: value === null ? null : Buffer.from(JSON.stringify(value)),
    timestamp,
  }));
  for (let partition = 0; partition < partitions; partition++) {
    const own = records.filter(({ key }) => murmur2(key, 0, key.length) % partitions === partition);
    for (let at = 0; at < own.length; at += 100)
      app.cluster.append({ topic: name, partition }, own.slice(at, at + 100));
  }
}

/** The table that the changes add up to. */
export function latestOf(changes: readonly { key?: string | null; value: unknown }[]): Record<string, any> {
  const last = new Map(changes.map(({ key, value }) => [key, value]));
  return Object.fromEntries([...last].filter(([, value]) => value !== null));
}
