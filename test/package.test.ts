import { execFile } from 'node:child_process';
import { cp, mkdir, mkdtemp, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { basename, delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import manifest from '../package.json';

const INSTALL_MS = 480_000;
const root = join(import.meta.dirname, '..');
const tsc = createRequire(import.meta.url).resolve('typescript/bin/tsc');

/** A user's shell: none of the checkout's tools, and a compiler that always fails. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(GIT_(DIR|INDEX|WORK)|TURBO_)/.test(name))),
  PATH: process.env
    .PATH!.split(delimiter)
    .filter((folder) => basename(folder) !== '.bin')
    .join(delimiter),
  CC: 'false',
  CXX: 'false',
  npm_config_prefer_offline: 'true',
  npm_config_audit: 'false',
};

const program = `
import { ConfigError, json, scan, text, to, topic, topology } from 'rxactly';
import { avro } from 'rxactly/avro';
import { testApp } from 'rxactly/testing';

const Payment = { type: 'record', name: 'Payment', fields: [{ name: 'cents', type: 'int' }] } as const;
const payments = topic('payments', { key: text(), value: avro(Payment) });
const balances = topic('balances', { key: text(), value: json<number>() });
const ledger = topology('ledger', ({ from }) => {
  from(payments).pipe(scan((balance, payment) => balance + payment.cents, 0, { name: 'balance' }), to(balances));
  // @ts-expect-error: a payment is no balance.
  return void (() => from(payments).pipe(to(balances)));
});

async function main() {
  const app = await testApp(ledger);
  await app.send(payments, { key: 'a', value: { cents: 500 } });
  await app.crash();
  await app.send(payments, { key: 'a', value: { cents: 250 } });
  const seen: number[] = app.read(balances).map(({ value }) => value);
  await app.stop();
  const refusal = await (async () => avro({ type: 'nonsense' } as never))().catch((error) => error);
  console.log(JSON.stringify({ seen, isOneClass: refusal instanceof ConfigError }));
}
void main();
`;

/** Only an error that is known by its class skips the retries. */
const shop = `
import { deadLetter, json, map, PermanentError, retryLater, text, to, topic, topology } from 'rxactly';

const [orders, paid] = ['orders', 'paid'].map((name) => topic(name, { key: text(), value: json<number>() }));
function pay(cents: number): number {
  if (cents < 0) throw new PermanentError('Declined');
  return cents;
}
export const shop = topology('shop', ({ from }) => from(orders).pipe(map(pay), to(paid)), {
  onError: retryLater({ name: 'retries', delays: ['1h'], then: deadLetter('dead') }),
});
`;

function run(cwd: string, command: string, ...args: string[]) {
  return new Promise<string>((resolve, reject) => {
    execFile(command, args, { cwd, env }, (error, stdout) =>
      error ? reject(new Error(`${error.message}\n${stdout}`)) : resolve(stdout.trim()),
    );
  });
}

let folder: string;
let copy: string;

// All builds happen in a copy, so that the checkout's dist/ is left alone.
beforeAll(async () => {
  folder = await mkdtemp(join(tmpdir(), 'rxactly-package-'));
  copy = join(folder, 'copy');
  const generated = ['node_modules', 'dist', '.turbo', '.git'];
  await cp(root, copy, { recursive: true, filter: (path) => !generated.includes(basename(path)) });
  const settings = ['user.name=test', 'user.email=test@example.com', 'commit.gpgsign=false'];
  await run(copy, 'git', 'init');
  await run(copy, 'git', 'add', '.');
  await run(copy, 'git', ...settings.flatMap((setting) => ['-c', setting]), 'commit', '--quiet', '-m', 'Copy');
}, 60_000);
afterAll(() => rm(folder, { recursive: true, force: true }), 60_000);

const sources = {
  tarball: async () => {
    await run(copy, 'npm', 'ci', '--include=dev', '--ignore-scripts');
    await run(copy, 'npm', 'pack');
    return join(copy, `rxactly-${manifest.version}.tgz`);
  },
  git: async () => `git+${pathToFileURL(copy).href}`,
};

describe.each(['tarball', 'git'] as const)('rxactly, installed from %s', { timeout: 120_000 }, (source) => {
  let project: string;
  const node = (...args: string[]) => run(project, process.execPath, ...args);
  const compile = (...args: string[]) => node(tsc, '--strict', '--target', 'es2022', '--types', 'node', ...args);
  const result = JSON.stringify({ seen: [500, 750], isOneClass: true });

  beforeAll(async () => {
    project = join(folder, source);
    await mkdir(project);
    await writeFile(join(project, 'package.json'), '{}');
    for (const extension of ['mts', 'cts', 'ts']) await writeFile(join(project, `app.${extension}`), program);
    const nodeTypes = `@types/node@${manifest.devDependencies['@types/node']}`;
    await run(project, 'npm', 'install', await sources[source](), nodeTypes);
  }, INSTALL_MS);

  it('compiles and runs as ESM and as CommonJS', async () => {
    await compile('--module', 'node16', 'app.mts', 'app.cts');
    expect(await node('app.mjs')).toBe(result);
    expect(await node('--no-experimental-require-module', 'app.cjs')).toBe(result);
  });

  it('has types under moduleResolution node10', async () => {
    const node10 = ['--module', 'commonjs', '--moduleResolution', 'node10', '--ignoreDeprecations', '6.0'];
    await compile(...node10, '--skipLibCheck', 'app.ts');
    expect(await node('app.js')).toBe(result);
  });

  it.each(['mts', 'cts'])(
    'has a command that runs a .%s file, with the same classes as that file',
    async (extension) => {
      await writeFile(join(project, `shop.${extension}`), shop);
      await writeFile(join(project, 'orders.jsonl'), '5\n-1\n');
      const words = ['dev', `shop.${extension}`, '--input', 'orders=orders.jsonl'];
      expect((await run(project, 'npx', '--no', '--', 'rxactly', ...words)).split('\n').sort()).toEqual([
        'dead  orders.jsonl, line 2 failed in step "map": Declined',
        'paid  null  5',
      ]);
    },
  );

  it('gives import and require the same exports, from every entry', async () => {
    const entries = (await readdir(join(root, 'src'))).map((file) => `rxactly/${basename(file, '.ts')}`);
    const script = `Promise.all(${JSON.stringify(entries.map((entry) => entry.replace('/index', '')))}.map(async (entry) => {
      assert.deepStrictEqual(Object.entries(await import(entry)).sort(), Object.entries(require(entry)).sort());
    })).then(() => console.log('same'))`;
    expect(await node('--eval', script)).toBe('same');
  });

  it('loads no heavy library before it is needed', async () => {
    const loaded = await node(
      '--print',
      `require('rxactly'), require('rxactly/testing'), Object.keys(require.cache).join()`,
    );
    expect(loaded).toMatch(/node_modules.rxjs/);
    expect(loaded.match(/node_modules.(lmdb|snappy|lz4-napi|@bokuweb|avsc|ajv|protobufjs|@kafkajs)/g)).toBeNull();
  });

  it('brings native libraries that are ready to use', async () => {
    const script = `require('lmdb').open('probe.mdb').putSync(1, 1), ['snappy', 'lz4-napi'].map(require).length`;
    expect(await node('--print', script)).toBe('2');
  });
});

it("has a lock file that names no registry's host", async () => {
  expect((await readFile(join(root, 'package-lock.json'), 'utf8')).match(/"resolved": "https?:.*/g)).toBeNull();
});
