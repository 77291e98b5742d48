import { once } from 'node:events';
import { createInterface } from 'node:readline/promises';
import type { Logger } from '@rxactly/core/logger';
import { UsageError } from './failure';

/** Results go to standard output, at the pace of whoever reads it. */
export async function print(...lines: readonly string[]): Promise<void> {
  await printAll(lines);
}

export async function printAll(lines: readonly string[]): Promise<void> {
  if (lines.length > 0 && !process.stdout.write(`${lines.join('\n')}\n`)) await once(process.stdout, 'drain');
}

export function printJson(value: unknown): Promise<void> {
  return print(JSON.stringify(value));
}

/** All else goes to standard error, so that results can be piped. */
export function remark(message: string): void {
  process.stderr.write(`${harmless(message)}\n`);
}

export const remarkingLogger: Logger = { warn: remark, error: remark };

/** Text from records and brokers must not steer the terminal. Within a JSON string, the result means the same. */
export function harmless(text: string): string {
  return text.replace(/(?![\n\t])\p{Cc}/gu, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`);
}

/** Quotes a word of a command that is printed for the user to run. */
export function shellWord(word: string): string {
  return /^[\w.,:/@=+-]+$/.test(word) ? word : `'${word.replaceAll("'", `'\\''`)}'`;
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}

/** Shows a spinner while the work lasts, on a terminal only. The work may change its text. */
export async function withProgress<T>(text: string, work: (update: (text: string) => void) => Promise<T>): Promise<T> {
  // The spinner never stops clearing its line on a terminal that reports no width, as those of containers may.
  if (!(process.stdout.isTTY && process.stderr.columns > 0)) return work(() => {});
  const { createSpinner } = await import('nanospinner');
  const spinner = createSpinner(text, { stream: process.stderr }).start();
  try {
    return await work((text) => void spinner.update({ text }));
  } finally {
    spinner.stop();
  }
}

/** Returns only if the user has agreed. */
export async function confirm(question: string, { yes }: { readonly yes?: boolean }): Promise<void> {
  if (yes) return;
  if (!process.stdin.isTTY)
    throw new UsageError('Nothing was changed. To go ahead with no terminal to ask, add --yes.');
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const closed = once(terminal, 'close').then(() => '');
  const answer = await Promise.race([terminal.question(`${question} [y/N] `).catch(() => ''), closed]);
  terminal.close();
  if (!/^y(es)?$/i.test(answer.trim())) throw new UsageError('Nothing was changed.');
}
