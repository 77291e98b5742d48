import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cp, mkdir, mkdtemp, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { reapOnExit } from '@rxactly/testing/servers/reaper';
import { build } from 'tsdown';
import { afterAll, beforeAll, expect, onTestFinished } from 'vitest';

const root = join(import.meta.dirname, '../../..');

export interface Call {
  env?: Record<string, string>;
  input?: string | Buffer;
  cwd?: string;
  /** Another installation of the command. */
  bin?: string;
}

/** A user's folder with the fixtures in it, and a build of rxactly installed. */
export class Project {
  folder!: string;

  get installed() {
    return join(this.folder, 'node_modules/rxactly');
  }

  async write(name: string, content: string | Buffer) {
    await mkdir(dirname(join(this.folder, name)), { recursive: true });
    await writeFile(join(this.folder, name), content);
    return name;
  }

  /** Starts `rxactly` with these words. */
  start(command: string, { env, input = '', cwd = '.', bin = join(this.installed, 'bin/rxactly.js') }: Call = {}) {
    const outer = Object.entries(process.env).filter(([name]) => !name.startsWith('RXACTLY_'));
    const child = spawn(process.execPath, [bin, ...command.split(' ').filter(Boolean)], {
      cwd: join(this.folder, cwd),
      env: { ...Object.fromEntries(outer), ...env },
    });
    child.on('exit', reapOnExit(child.pid!));
    child.stdin.on('error', () => {}).end(input);
    const seen = {
      out: '',
      err: '',
      code: null as number | null,
      /** Each whole line of the output, as JSON. */
      get json(): any[] {
        return this.out
          .split('\n')
          .slice(0, -1)
          .map((line) => JSON.parse(line));
      },
    };
    child.stdout.setEncoding('utf8').on('data', (text) => (seen.out += text));
    child.stderr.setEncoding('utf8').on('data', (text) => (seen.err += text));
    const ended = once(child, 'close').then(([code]) => Object.assign(seen, { code }));
    const stop = () => (child.kill('SIGTERM'), ended);
    onTestFinished(async () => void (await stop()));
    return { seen, ended, stop, child };
  }

  rxactly(command: string, call?: Call) {
    return this.start(command, call).ended;
  }

  /** As `rxactly`, and it must succeed. */
  async ok(command: string, call?: Call) {
    const result = await this.rxactly(command, call);
    expect(result.code, result.err + result.out).toBe(0);
    return result;
  }
}

export function useProject() {
  const project = new Project();
  let outer: string;
  beforeAll(async () => {
    outer = await mkdtemp(join(tmpdir(), 'rxactly-cli-'));
    project.folder = join(outer, 'project');
    await symlink(join(root, 'node_modules'), join(outer, 'node_modules'), 'junction');
    await cp(join(import.meta.dirname, 'fixtures'), project.folder, { recursive: true });
    for (const name of ['package.json', 'bin'])
      await cp(join(root, name), join(project.installed, name), { recursive: true });
    await build({ cwd: root, outDir: join(project.installed, 'dist'), dts: false, logLevel: 'silent' });
  }, 120_000);
  afterAll(() => rm(outer, { recursive: true, force: true }));
  return project;
}

export const lines = (...values: unknown[]) => values.map((value) => `${JSON.stringify(value)}\n`).join('');
