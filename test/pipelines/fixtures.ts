import { json, text, topic, topology } from 'rxactly';
import { testApp } from 'rxactly/testing';
import { onTestFinished } from 'vitest';

export const input = topic('input', { key: text(), value: json<any>() });
export const output = topic('output', { key: text(), value: json<any>() });
export const other = topic('other', { key: text(), value: json<any>() });

export const silent = { warn() {}, error() {} };

export async function started(build, options = {}) {
  const app = await testApp(topology('app', build), { logger: silent, ...options });
  onTestFinished(() => app.stop());
  return app;
}

/** An app that pipes `input` through the operators. */
export const piping = (...operators) => started(({ from }) => from(input).pipe(...operators));

export const keyed = (key, ...values) => values.map((value) => ({ key, value }));
export const spread = (...values) => values.map((value) => ({ key: `key-${value}`, value }));
export const valuesIn = (app, written = output) => app.read(written).map(({ value }) => value);
export const upTo = (count) => Array.from({ length: count }, (_, index) => index);
