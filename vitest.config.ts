import { readdirSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { defaultExclude, defineConfig, type TestProjectInlineConfiguration } from 'vitest/config';
import { hasDocker, hasJavaAndMaven } from './packages/testing/src/servers/available.ts';
import { SkipReporter } from './scripts/skip-reporter.ts';

const root = import.meta.dirname;
const testFolders = ['packages', 'examples', 'test'];
const canStartServers = hasJavaAndMaven() || hasDocker();

const plain: TestProjectInlineConfiguration = {
  extends: true,
  test: {
    name: 'plain',
    include: testFolders.map((folder) => `${folder}/**/*.test.ts`),
    exclude: [...defaultExclude, '**/*.server.test.ts'],
    testTimeout: 30_000,
  },
};

const server: TestProjectInlineConfiguration = {
  extends: true,
  test: {
    name: 'server',
    include: testFolders.map((folder) => `${folder}/**/*.server.test.ts`),
    globalSetup: 'packages/testing/src/servers/global-setup.ts',
    testTimeout: 120_000,
    // A hook's first start of a server downloads it.
    hookTimeout: 300_000,
  },
};

function serverSuites(): string[] {
  return readdirSync(root)
    .filter((folder) => testFolders.includes(folder))
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((file) => join(folder, String(file))))
    .filter((file) => file.endsWith('.server.test.ts'));
}

export default defineConfig({
  resolve: {
    alias: [
      { find: /^rxactly$/, replacement: join(root, 'src/index.ts') },
      { find: /^rxactly\/(.+)$/, replacement: join(root, 'src/$1.ts') },
    ],
  },
  test: {
    // Tests on servers mostly wait, so even a small machine has room for three.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    projects: canStartServers ? [plain, server] : [plain],
    reporters: [new SkipReporter(canStartServers ? [] : serverSuites()), 'default'],
  },
});
