import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect, it } from 'vitest';

it('counts each transfer once on Kafka, with a processor that is killed', async () => {
  // The test run starts a broker, and names it here.
  const brokers = process.env.RXACTLY_TEST_BROKERS!;
  const main = join(import.meta.dirname, 'main.ts');
  const { stdout } = await promisify(execFile)(process.execPath, ['--import', 'tsx', main, '--brokers', brokers]);
  expect(stdout).toContain('killed by SIGKILL');
  expect(stdout).toContain('each transfer counted exactly once');
});
