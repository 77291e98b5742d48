import { randomBytes } from 'node:crypto';
import { lstat, mkdir, readFile, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { ConfigError, messageOf } from '../errors';
import { lockFolder } from './folder-lock';

export interface FolderOptions {
  readonly app: string;
  readonly instance?: string;
  readonly stateDir?: string;
}

export interface StateFolder {
  readonly path: string;
  /** Random, and the same for as long as the folder lasts. */
  readonly id: string;
  /** May be called more than once. */
  release(): Promise<void>;
}

const PRIVATE = 0o700;

/** Takes this process's own folder. With no `stateDir`, that is the first free one under the system's temp folder. */
export async function claimFolder({ app, instance, stateDir }: FolderOptions): Promise<StateFolder> {
  const name = instance === undefined ? 'unnamed' : `instance-${fileName(instance)}`;
  try {
    if (stateDir !== undefined) {
      if (stateDir === '') throw new ConfigError('stateDir is empty. Name a folder, or leave the option out.');
      const path = resolve(stateDir, fileName(app), name);
      const folder = await claim(path);
      if (folder) return folder;
      throw new ConfigError(
        `The state folder ${path} is in use by another running copy of "${app}". ` +
          'Stop that one, or give each copy its own stateDir or instance name.',
      );
    }
    const root = await privateTempFolder();
    for (let slot = 1; ; slot++) {
      const folder = await claim(join(root, fileName(app), `${name}-${slot}`));
      if (folder) return folder;
    }
  } catch (cause) {
    if (cause instanceof ConfigError) throw cause;
    throw new ConfigError(
      `Cannot keep state under ${stateDir ?? tmpdir()}: ${messageOf(cause)}. Set stateDir to a writable, local folder.`,
      { cause },
    );
  }
}

async function claim(path: string): Promise<StateFolder | undefined> {
  await mkdir(path, { recursive: true, mode: PRIVATE });
  const unlock = await lockFolder(path);
  if (!unlock) return undefined;
  try {
    let released: Promise<void> | undefined;
    return { path, id: await idOf(path), release: () => (released ??= unlock()) };
  } catch (error) {
    await unlock();
    throw error;
  }
}

async function idOf(folder: string): Promise<string> {
  const file = join(folder, 'id');
  const kept = (await readFile(file, { encoding: 'utf8', flag: 'a+' })).trim();
  if (/^[\da-f]{24}$/.test(kept)) return kept;
  const id = randomBytes(12).toString('hex');
  await writeFile(file, `${id}\n`);
  return id;
}

async function privateTempFolder(): Promise<string> {
  const user = process.getuid?.();
  const path = join(tmpdir(), `rxactly-${user ?? 'state'}`);
  await mkdir(path, { recursive: true, mode: PRIVATE });
  const found = await lstat(path);
  if (user !== undefined && (!found.isDirectory() || found.uid !== user || (found.mode & 0o077) !== 0)) {
    throw new ConfigError(
      `${path} is not a folder that only this user can open, so state would not be safe there. ` +
        'Remove it, or set stateDir.',
    );
  }
  return path;
}

function fileName(name: string): string {
  return encodeURIComponent(name).replace(/^\.|\.$|\*/g, (mark) => `%${mark.charCodeAt(0).toString(16)}`);
}
