import { type TestApp, testApp, type TestAppOptions } from '@rxactly/testing';
import { onTestFinished } from 'vitest';
import { deadLetter, json, type Operator, text, to, topic, topology } from '../../src';

export const input = topic('input', { key: text(), value: json() });
export const output = topic('output', { key: text(), value: json() });
export const dead = topic('dead', { key: text(), value: json() });

export function through(operator: Operator<string, never, unknown, unknown>, { deadLetters = false } = {}) {
  const options = deadLetters ? { onError: deadLetter(dead.name) } : {};
  return topology('app', ({ from }) => from(input).pipe(operator as Operator<string, unknown>, to(output)), options);
}

export async function start(
  operator: Operator<string, never, unknown, unknown>,
  { deadLetters, ...options }: TestAppOptions & { deadLetters?: boolean } = {},
) {
  const app = await testApp(through(operator, { deadLetters }), options);
  onTestFinished(() => app.stop());
  return app;
}

export const keyed = (key: string, ...values: unknown[]) => values.map((value) => ({ key, value }));
export const valuesOf = (app: TestApp, topic = output) => app.read(topic).map(({ value }) => value);

/** Does the work, but dies before it is committed, so that all of it is done again. */
export async function crashDuring(app: TestApp, work: () => Promise<void>) {
  app.cluster.setFaults({ request: ({ kind }) => (kind === 'EndTxn' ? { request: 'lost' } : undefined) });
  await work();
  app.cluster.setFaults({});
  await app.crash();
}

/** Adds records that the app has no chance to read before the next action. */
export function addBacklog(app: TestApp, messages: { key: string; value: unknown }[], partition = 0) {
  const records = messages.map(({ key, value }) => ({
    key: Buffer.from(key),
    value: Buffer.from(JSON.stringify(value)),
    timestamp: app.now(),
  }));
  app.cluster.append({ topic: input.name, partition }, records);
}
