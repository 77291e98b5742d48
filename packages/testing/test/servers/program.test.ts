import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { connect } from 'node:net';
import { expect, test } from 'vitest';
import { freePort, outputOf, startProgram, untilReady } from '../../src/servers';

const isListening = (port: number) =>
  new Promise((resolve) => {
    const socket = connect(port, '127.0.0.1', () => resolve(Boolean(socket.destroy())));
    socket.on('error', () => resolve(false));
  });

test('a server and its folder go when the process that started them is killed', async () => {
  const port = await freePort();
  const script = `
    const { startProgram, temporaryFolder } = require(${JSON.stringify(`${import.meta.dirname}/../../src/servers/program.ts`)});
    startProgram(process.execPath, ['-e', 'net.createServer().listen(${port}, "127.0.0.1")']);
    temporaryFolder('orphan').then((folder) => console.log(folder.path));`;
  const parent = spawn(process.execPath, ['--require', 'tsx/cjs', '-e', script]);
  const folder = String(await once(parent.stdout, 'data')).trim();
  await expect.poll(() => isListening(port), { timeout: 10_000 }).toBe(true);
  expect(existsSync(folder)).toBe(true);

  parent.kill('SIGKILL');
  await expect.poll(() => isListening(port), { timeout: 10_000 }).toBe(false);
  await expect.poll(() => existsSync(folder), { timeout: 10_000 }).toBe(false);
});

test('a server that ends while starting is reported with its output', async () => {
  const server = startProgram(process.execPath, ['-e', 'console.error("no disk"); process.exit(3)']);
  await expect(untilReady('It', server, () => Promise.resolve(false))).rejects.toThrow(/exit code 3.*no disk/s);
});

test('a missing program is named', async () => {
  await expect(outputOf('It', startProgram('no-such-program', []))).rejects.toThrow(/no-such-program/);
});
