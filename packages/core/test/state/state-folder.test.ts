import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, readFileSync, rmSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, onTestFinished, test, vi } from 'vitest';
import { ConfigError } from '../../src/errors';
import { claimFolder, type FolderOptions } from '../../src/state/state-folder';
import { store } from '../../src/state/store';
import { diskIn, Rig, tempFolder } from './rig';

async function claim(options: FolderOptions) {
  const folder = await claimFolder(options);
  onTestFinished(() => folder.release());
  return folder;
}

/** `said` is undefined if the process died. */
async function holdInProcess(args: string[], fileLimit = 'unlimited') {
  const script = fileURLToPath(new URL('fixtures/hold-folder.ts', import.meta.url));
  const command = [process.execPath, '--import', 'tsx', script, ...args];
  const child = spawn('sh', ['-c', `ulimit -c 0; ulimit -f ${fileLimit}; exec "$@"`, 'sh', ...command]);
  const exited = once(child, 'exit');
  const kill = async () => void (child.kill('SIGKILL'), await exited);
  onTestFinished(kill);
  const said = await Promise.race([once(child.stdout, 'data').then(String), exited.then(() => undefined)]);
  return { child, kill, said: said?.trim() };
}

test('the lock holds while its process is paused, and is free once it is killed', async () => {
  const stateDir = join(tempFolder(), 'a-path-too-long-for-a-socket-'.repeat(5));
  const { child, kill, said } = await holdInProcess([stateDir]);
  child.kill('SIGSTOP');
  await expect(claim({ app: 'app', stateDir })).rejects.toThrow('in use by another running copy of "app"');
  await kill();
  expect((await claim({ app: 'app', stateDir })).id).toBe(said);
}, 30_000);

test('of several claims at once, one wins', async () => {
  const stateDir = tempFolder();
  const claims = await Promise.allSettled([1, 2, 3, 4].map(() => claim({ app: 'app', stateDir })));
  const losses = claims.flatMap((outcome) => (outcome.status === 'rejected' ? [outcome.reason as unknown] : []));
  expect(losses).toEqual(new Array(3).fill(expect.any(ConfigError)));
});

test('apps and named instances share a stateDir, and stay inside it', async () => {
  const stateDir = tempFolder();
  const names = [{ app: 'a' }, { app: 'b' }, { app: 'a', instance: '../x' }, { app: '..' }];
  const folders = await Promise.all(names.map((name) => claim({ ...name, stateDir })));
  expect(new Set(folders.map((folder) => folder.id)).size).toBe(4);
  expect(folders.map((folder) => dirname(dirname(folder.path)))).toEqual(new Array(4).fill(stateDir));
});

test('with no stateDir, copies take the first free slot in a private folder', async () => {
  vi.stubEnv('TMPDIR', tempFolder());
  onTestFinished(() => void vi.unstubAllEnvs());
  const first = await claim({ app: 'app' });
  expect((await claim({ app: 'app' })).id).not.toBe(first.id);
  await first.release();
  expect((await claim({ app: 'app' })).id).toBe(first.id);
  const root = dirname(dirname(first.path));
  expect(statSync(root).mode & 0o777).toBe(0o700);
  chmodSync(root, 0o777);
  await expect(claim({ app: 'app' })).rejects.toThrow('only this user can open');
});

test('a stateDir that is a file is a clear error', async () => {
  const stateDir = join(tempFolder(), 'file');
  writeFileSync(stateDir, '');
  await expect(claim({ app: 'app', stateDir })).rejects.toThrow('Set stateDir to a writable, local folder');
});

const items = store<string>({ name: 'items' });

async function closedFolder() {
  const stateDir = tempFolder();
  const rig = await Rig.start([items], { disk: diskIn(stateDir) });
  for (let id = 0; id < 2000; id++) rig.task.store(items).set(id, `item ${id}`);
  await rig.commit();
  await rig.close();
  return { rig, stateDir, file: join(stateDir, 'app', 'unnamed', 'state.mdb') };
}

test.each<[string, (file: string) => void]>([
  ['missing', (file) => rmSync(dirname(file), { recursive: true })],
  ['empty', (file) => truncateSync(file, 0)],
  ['cut short', (file) => truncateSync(file, 12_288)],
  ['garbage', (file) => writeFileSync(file, Buffer.alloc(statSync(file).size, 'garbage'))],
  [
    'changed within',
    (file) => writeFileSync(file, readFileSync(file, 'latin1').replace('item 1000', 'item 6666'), 'latin1'),
  ],
])('a state file that is %s is rebuilt', async (_, damage) => {
  const { rig, file } = await closedFolder();
  damage(file);
  await rig.restart();
  expect(rig.restoredFrom.get('items')).toBe(0);
  expect(rig.task.store(items).get(1000)).toBe('item 1000');
});

test.each([0, 2, 0xff])(
  'a file that is all %i behind its header stops at most one process',
  async (byte) => {
    const { rig, stateDir, file } = await closedFolder();
    writeFileSync(file, readFileSync(file).fill(byte, 8192));
    await (await holdInProcess([stateDir, '0'])).kill();
    await rig.restart();
    expect(rig.task.store(items).range()).toHaveLength(2000);
  },
  30_000,
);

test('a disk with no room rejects the write, and does not end the process', async () => {
  const { said } = await holdInProcess([tempFolder(), '100'], '4000');
  expect(said).toMatch(/^failed: .*(too large|Input\/output)/);
}, 30_000);
