import { existsSync, realpathSync } from 'node:fs';
import { chown } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { hasDocker, isOnPath } from './available';
import { freePort, LOOPBACK } from './ports';
import { outputOf, type Program, startProgram, temporaryFolder, untilReady } from './program';

export interface TestDatabase {
  readonly url: string;
  /** Ends the server with no time to tidy up, and starts it again on the same data and port. */
  crash(): Promise<void>;
  stop(): Promise<void>;
}

export type Run = (program: string, args: readonly string[]) => Program;

export interface DatabaseRecipe {
  readonly name: string;
  readonly container: { image: string; port: number; environment?: Record<string, string>; command?: string[] };
  /** The server's program, where else than on PATH it may be, and its package on conda-forge. */
  readonly program: string;
  readonly folders?: readonly string[];
  readonly condaPackage: string;
  /** One that also ends the server's children, if SIGKILL does not. */
  readonly crashSignal?: NodeJS.Signals;
  /** Sets up the empty folder, and gives the server's arguments. `run` finds programs beside the server's. */
  prepare(folder: string, port: number, run: Run): Promise<string[]>;
  url(address: string): string;
  /** Rejects unless the server takes queries. */
  ping(url: string): Promise<unknown>;
}

const IS_ROOT = process.getuid?.() === 0;
/** PostgreSQL and MySQL refuse to run as root. */
const NOBODY = 65_534;

export function startDatabase(recipe: DatabaseRecipe): Promise<TestDatabase> {
  return hasDocker() ? startInDocker(recipe) : startOnHost(recipe);
}

async function startInDocker({ container: spec, ...recipe }: DatabaseRecipe): Promise<TestDatabase> {
  const { GenericContainer } = await import('testcontainers');
  // A port of Docker's choosing would change with a restart.
  const port = await freePort();
  const container = await new GenericContainer(spec.image)
    .withEnvironment(spec.environment ?? {})
    .withCommand(spec.command ?? [])
    .withExposedPorts({ container: spec.port, host: port })
    .start();
  const url = recipe.url(`${container.getHost()}:${port}`);
  const answers = async (triesLeft = 600): Promise<unknown> =>
    triesLeft === 0 ? recipe.ping(url) : recipe.ping(url).catch(() => sleep(200).then(() => answers(triesLeft - 1)));
  await answers();
  return {
    url,
    crash: async () => void (await container.restart({ timeout: 0 }).then(() => answers())),
    stop: async () => void (await container.stop()),
  };
}

async function startOnHost(recipe: DatabaseRecipe): Promise<TestDatabase> {
  const [path, folder, port] = await Promise.all([locate(recipe), temporaryFolder(recipe.program), freePort()]);
  if (IS_ROOT) await chown(folder.path, NOBODY, NOBODY);
  const options = { cwd: folder.path, ...(IS_ROOT && { uid: NOBODY, gid: NOBODY }) };
  const run: Run = (program, args) => {
    const beside = [dirname(path), dirname(realpathSync(path))].map((one) => join(one, program)).find(existsSync);
    return startProgram(beside ?? program, args, '', options);
  };
  const args = await recipe.prepare(folder.path, port, run);
  const url = recipe.url(`${LOOPBACK}:${port}`);
  let server: Program;
  const start = (): Promise<void> => {
    server = run(recipe.program, args);
    return untilReady(recipe.name, server, () => recipe.ping(url).then(() => true));
  };
  await start();
  return {
    url,
    crash: () => server.kill(recipe.crashSignal).then(start),
    stop: () => server.kill(recipe.crashSignal).then(() => folder.remove()),
  };
}

async function locate({ name, program, folders = [], condaPackage }: DatabaseRecipe): Promise<string> {
  // Root's own cache is closed to the user that runs the server.
  const cache = IS_ROOT ? '/var/cache' : (process.env.XDG_CACHE_HOME ?? join(homedir(), '.cache'));
  const prefix = join(cache, 'rxactly-servers', condaPackage);
  const places = [...(process.env.PATH ?? '').split(delimiter), ...folders];
  const found = places.map((folder) => join(folder, program)).find(existsSync);
  if (found) return found;
  if (!isOnPath('micromamba')) throw new Error(`The tests of ${name} need Docker, ${program} on PATH, or micromamba.`);
  // In place, since its files name their own folder. An install that is there already makes this a quick check.
  const verb = existsSync(join(prefix, 'conda-meta')) ? 'install' : 'create';
  const install = [verb, '--yes', '--quiet', '--prefix', prefix, '--channel', 'conda-forge', condaPackage];
  await outputOf(`The install of ${name}`, startProgram('micromamba', install));
  return join(prefix, 'bin', program);
}
