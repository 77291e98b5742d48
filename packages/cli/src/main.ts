import { Console } from 'node:console';
import { existsSync, realpathSync } from 'node:fs';
import { createRequire } from 'node:module';
import { type Command, CommanderError } from 'commander';
import { Exit, exitCodeOf, failureOf } from './failure';
import { type Import, importWith } from './modules';
import { programOf } from './program';
import { remark } from './terminal';

/** Runs the `rxactly` command on this process's arguments, and ends the process. */
export async function main(realImport: Import): Promise<void> {
  importWith(realImport);
  // Compose files and shells pass on a variable that is not set as an empty one.
  for (const [name, value] of Object.entries(process.env))
    if (name.startsWith('RXACTLY_') && value === '') delete process.env[name];
  // As in `rxactly tail ... | head`.
  process.stdout.on('error', (error: NodeJS.ErrnoException) =>
    process.exit(error.code === 'EPIPE' ? Exit.ok : Exit.failed),
  );

  let code: number = Exit.ok;
  let isJson = false;
  const program = programOf(async (app, load, args) => {
    const command = args.at(-1) as Command;
    isJson = command.opts().json === true;
    const theirs = commandOfProject(app);
    if (theirs && theirs !== main) return theirs(realImport);
    // What the user's code prints must not end up among the results.
    if (command.name() !== 'run') globalThis.console = new Console(process.stderr);
    code = (await (await load())(...(args as never[]))) ?? Exit.ok;
  });
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) code = error.exitCode === 0 ? Exit.ok : Exit.usage;
    else {
      code = exitCodeOf(error);
      report(error, isJson);
    }
  }
  // The user's file may have left a pool or a timer open.
  await Promise.all([process.stdout, process.stderr].map((stream) => new Promise((done) => stream.write('', done))));
  process.exit(code);
}

/** Errors and codecs work only within one copy of rxactly, so the copy that the user's file imports takes over. */
function commandOfProject(app: string): typeof main | undefined {
  if (!existsSync(app)) return undefined;
  try {
    return (createRequire(realpathSync(app))('rxactly/cli') as { main: typeof main }).main;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'MODULE_NOT_FOUND') return undefined;
    throw error;
  }
}

function report(error: unknown, isJson: boolean): void {
  const failure = failureOf(error);
  if (isJson) return remark(JSON.stringify({ error: failure }));
  const frames = failure.stack?.split('\n').filter((line) => /^\s+at /.test(line) && !/node_modules|node:/.test(line));
  remark([`error: ${failure.message}`, ...(frames ?? [])].join('\n'));
}
