import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { sharedBrokers } from '@rxactly/testing/servers';
import { reapOnExit } from '@rxactly/testing/servers/reaper';
import { expect, onTestFinished } from 'vitest';
import { testOn, until } from '../../../test/runtime/scene';
import { seriesIn } from './support/rig';

const test = testOn(() => ({ brokers: sharedBrokers() }));

test('one port answers for all workers, notices one that hangs, and keeps no process alive', async ({ scene }) => {
  await scene.create(4);
  const options = { kafka: scene.kafka, stateDir: scene.folder, workers: 2, sessionTimeout: '30s' };
  const script = join(import.meta.dirname, 'support/monitored-process.ts');
  const child = spawn(process.execPath, ['--import', 'tsx', script, JSON.stringify({ name: scene.name, options })], {
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  child.on('exit', reapOnExit(child.pid!));
  onTestFinished(() => void child.kill('SIGKILL'));
  const said: Record<string, string> = {};
  createInterface({ input: child.stdout }).on('line', (line) => (said[line.split(' ')[0]] = line.split(' ')[1]));
  const get = async (path: string) => (await fetch(said.url + path)).text();
  const untilSaid = (path: string, pattern: RegExp) => until(async () => expect(await get(path)).toMatch(pattern));

  await scene.untilShares([2, 2]);
  await untilSaid('readyz', /^ok/);
  await scene.send(200);
  await until(async () => {
    const series = seriesIn(await get('metrics'));
    const [first, second] = [1, 2].map(
      (worker) =>
        series[`rxactly_records_written_total{topology="${scene.name}",worker="${worker}",topic="${scene.output}"}`],
    );
    expect([first > 0, second > 0, first + second]).toEqual([true, true, 200]);
  });
  expect((await get('')).match(/<td class="name">[^<]*-worker-2</g)).toHaveLength(2);

  const worker = Number(said.worker);
  process.kill(worker, 'SIGSTOP');
  try {
    await untilSaid('livez', /\(worker 2\) has not reported for/);
  } finally {
    process.kill(worker, 'SIGKILL');
  }
  await untilSaid('status.json', /was killed by SIGKILL, and is replaced/);
  await untilSaid('livez', /^ok/);
  await untilSaid('readyz', /^ok/);

  child.kill('SIGTERM');
  expect(await once(child, 'close')).toEqual([0, null]);
});
