import { spawn, type SpawnOptionsWithoutStdio } from 'node:child_process';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { reapOnExit } from './reaper';

export interface Outcome {
  /** Null after a signal. */
  readonly exitCode: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Program {
  readonly ended: Promise<Outcome>;
  /** By SIGKILL, unless another is given. Resolves once the program is gone. */
  kill(signal?: NodeJS.Signals): Promise<void>;
}

export interface TemporaryFolder {
  readonly path: string;
  remove(): Promise<void>;
}

/** Starts a program that cannot outlive this process. */
export function startProgram(
  command: string,
  args: readonly string[],
  input = '',
  options: SpawnOptionsWithoutStdio = {},
): Program {
  const child = spawn(command, args, options);
  const spare = child.pid === undefined ? undefined : reapOnExit(child.pid);
  let stdout = '';
  let stderr = '';
  child.stdout.setEncoding('utf8').on('data', (text: string) => (stdout += text));
  child.stderr.setEncoding('utf8').on('data', (text: string) => (stderr += text));
  child.on('error', (error) => (stderr += error.message)).on('exit', () => spare?.());
  child.stdin.on('error', (error) => (stderr += error.message)).end(input);
  const ended = new Promise<Outcome>((resolve) =>
    child.on('close', (exitCode) => resolve({ exitCode, stdout, stderr })),
  );
  return {
    ended,
    async kill(signal = 'SIGKILL') {
      child.kill(signal);
      await ended;
    },
  };
}

/** The program's standard output. Rejects if it fails. */
export async function outputOf(name: string, program: Program): Promise<string> {
  const outcome = await program.ended;
  if (outcome.exitCode !== 0) throw failure(`${name} failed`, outcome);
  return outcome.stdout;
}

/** Polls until a server is ready. If it ends or takes two minutes, rejects with the last of its output. */
export async function untilReady(name: string, server: Program, isReady: () => Promise<boolean>): Promise<void> {
  const deadline = Date.now() + 120_000;
  while (!(await isReady().catch(() => false))) {
    if (Date.now() > deadline) await server.kill();
    const outcome = await Promise.race([server.ended, sleep(100)]);
    if (outcome) throw failure(`${name} did not start`, outcome);
  }
}

export async function temporaryFolder(name: string): Promise<TemporaryFolder> {
  const path = await mkdtemp(join(tmpdir(), `rxactly-${name}-`));
  const spare = reapOnExit(path);
  return { path, remove: () => rm(path, { recursive: true, force: true }).then(spare) };
}

function failure(what: string, { exitCode, stdout, stderr }: Outcome): Error {
  return new Error(`${what} (exit code ${exitCode}):\n${stdout.slice(-4000)}${stderr.slice(-4000)}`);
}
