import type { TestApp } from '@rxactly/testing';
import { tumbling, windowed } from '../../src';
import { output } from '../operators/durable-rig';

export const at = (timestamp: number, value: unknown, key = 'k') => ({ key, value, timestamp });

/** Joins each window's values into text. By default, windows of 10 ms with no grace, and final results. */
export const joined = (options = {}, windows: any = tumbling(10)) =>
  windowed<string, unknown, string>(windows, {
    name: 'windows',
    grace: 0,
    emit: 'final',
    seed: '',
    reduce: (all, value) => all + value,
    ...(windows.kind === 'session' && { merge: (earlier, later) => earlier + later }),
    ...options,
  });

export const resultsOf = (app: TestApp) =>
  app.read(output).map(({ key, value: { start, end, value } }: any) => `${key} ${start}-${end} ${value}`);

export function warnings() {
  const messages: string[] = [];
  return { messages, logger: { warn: (message: string) => void messages.push(message), error() {} } };
}
