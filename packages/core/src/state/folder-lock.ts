import { createHash, randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { open, readdir, realpath, rm, stat, symlink } from 'node:fs/promises';
import { connect, createServer } from 'node:net';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';

export type Unlock = () => Promise<void>;

/** Systems cut a socket's path off at 104 or 108 bytes, and its name takes 18. */
const LONGEST_FOLDER_PATH = 80;
const ATTEMPTS = 6;
/** A socket younger than this may belong to a process that is only trying, as we are. */
const CONTEST_MS = 250;

/**
 * Locks a folder, or gives undefined if it is taken. The lock is a listening socket: the kernel answers for a process
 * that is paused, and closes it the moment that the process dies.
 */
export async function lockFolder(path: string): Promise<Unlock | undefined> {
  if (process.platform === 'win32') return lockByPipe(path);
  const short = await shortPathTo(path);
  let unlock: Unlock | undefined;
  try {
    unlock = await lockBySocket(short.path);
  } finally {
    if (!unlock) await short.forget();
  }
  return unlock && (() => unlock().finally(short.forget));
}

/** Each claimant listens first and looks for others second, so of two at once at least one sees the other. */
async function lockBySocket(folder: string): Promise<Unlock | undefined> {
  for (let attempt = 1; attempt <= ATTEMPTS; attempt++) {
    const own = `lock-${randomBytes(6).toString('hex')}`;
    const unlock = await listen(join(folder, own));
    const rivalAges: number[] = [];
    for (const name of await readdir(folder)) {
      if (name === own || !/^lock-[\da-f]{12}$/.test(name)) continue;
      const socket = join(folder, name);
      if (await isListening(socket)) rivalAges.push((await ageOf(socket)) ?? 0);
      else await rm(socket, { force: true });
    }
    // A rival that looked between our bind and our listen took our socket for a dead one.
    if (rivalAges.length === 0 && (await ageOf(join(folder, own))) !== undefined) return unlock;
    await unlock();
    if (rivalAges.some((age) => age > CONTEST_MS)) break;
    await setTimeout(Math.random() * 10 * attempt);
  }
  return undefined;
}

async function lockByPipe(path: string): Promise<Unlock | undefined> {
  const name = createHash('sha256').update((await realpath(path)).toLowerCase());
  try {
    return await listen(`\\\\.\\pipe\\rxactly-${name.digest('hex')}`);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EADDRINUSE') return undefined;
    throw error;
  }
}

async function listen(path: string): Promise<Unlock> {
  const server = createServer((socket) => socket.destroy()).unref();
  // Without `exclusive`, a cluster's primary would hold the socket for its worker.
  await once(server.listen({ path, exclusive: true }), 'listening');
  return () => new Promise((resolve) => server.close(() => resolve()));
}

async function isListening(path: string): Promise<boolean> {
  const socket = connect(path);
  try {
    await once(socket, 'connect');
    return true;
  } catch (error) {
    return !['ECONNREFUSED', 'ENOENT', 'ENOTSOCK'].includes((error as NodeJS.ErrnoException).code ?? '');
  } finally {
    socket.destroy();
  }
}

function ageOf(path: string): Promise<number | undefined> {
  return stat(path).then(
    ({ mtimeMs }) => Date.now() - mtimeMs,
    () => undefined,
  );
}

async function shortPathTo(path: string): Promise<{ path: string; forget: () => Promise<void> }> {
  if (Buffer.byteLength(path) <= LONGEST_FOLDER_PATH) return { path, forget: () => Promise.resolve() };
  if (process.platform === 'linux') {
    const folder = await open(path, 'r');
    return { path: `/proc/self/fd/${folder.fd}`, forget: () => folder.close() };
  }
  const link = `/tmp/rxactly-link-${randomBytes(8).toString('hex')}`;
  await symlink(path, link);
  return { path: link, forget: () => rm(link, { force: true }) };
}
