import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';
import { Exit, UsageError } from '../failure';

const VARIABLE = 'RXACTLY_WATCHED';

/** This process is one run of a watch, with the same arguments. */
export const isWatched: boolean = process.env[VARIABLE] !== undefined;

/** Leaves it to tsx, which follows the imports of the user's code and starts each run in a new process. */
export async function watch(app: string, inputs: readonly { readonly path: string }[]): Promise<number> {
  const files = [app, ...inputs.map(({ path }) => path)];
  if (files.includes('-')) throw new UsageError('--watch cannot read standard input again. Give it a file.');
  const tsx = createRequire(import.meta.url).resolve('tsx/cli');
  const includes = files.flatMap((file) => ['--include', file]);
  const child = spawn(process.execPath, [tsx, 'watch', '--clear-screen=false', ...includes, ...process.argv.slice(1)], {
    stdio: 'inherit',
    env: { ...process.env, [VARIABLE]: 'true' },
  });
  for (const signal of ['SIGTERM', 'SIGINT'] as const) process.on(signal, () => child.kill(signal));
  await once(child, 'exit');
  return child.killed ? Exit.ok : (child.exitCode ?? Exit.failed);
}
