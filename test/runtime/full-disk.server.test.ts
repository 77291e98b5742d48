import { sharedBrokers } from '@rxactly/testing/servers';
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { expect } from 'vitest';
import { type Scene, testOn, until } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));
/** A limit on the size of files fails a write as a full disk does, and takes no privileges. */
const limitedTo = (kibibytes: number) => ['bash', '-c', `ulimit -f ${kibibytes} && exec "$@"`, 'cramped'];
const KEYS = 1000;

/** Keys that are long and unlike each other, so that their state soon fills the disk. */
async function sendToKeys(scene: Scene, from: number, to: number) {
  const messages = Array.from({ length: to - from }, (_, index) => {
    const key = createHash('sha512')
      .update(`${from + index}`)
      .digest('hex');
    return { key, value: JSON.stringify({ id: scene.sent.push({ key, id: scene.sent.length }) - 1 }) };
  });
  await scene.cluster.producer.send({ topic: scene.input, messages });
}

test('a disk that fills up stops the app cleanly, and with room again nothing is lost', async ({ scene }) => {
  await scene.create(2);
  const options = { instance: 'only', cacheBytes: 200_000, sessionTimeout: '30s' } as const;
  const cramped = scene.spawn(options, {}, limitedTo(1024));
  await cramped.said('running');
  let keys = 0;
  await until(async () => {
    if (keys < 100 * KEYS) await sendToKeys(scene, keys, (keys += KEYS));
    expect(cramped.all('failure')).not.toEqual([]);
  });
  expect(cramped.all('failure')).toMatchObject([
    { name: 'IntegrityError', message: expect.stringMatching(/Cannot write to the state folder.*Make room/) },
  ]);
  expect(await cramped.exitCode).toBe(1);
  expect((await scene.ids()).length).toBeGreaterThan(0);

  // Each key again, which shows its state.
  for (let from = 0; from < keys; from += KEYS) await sendToKeys(scene, from, from + KEYS);
  scene.spawn(options);
  await scene.expectExactlyOnce();
});

test('an app that finds its disk full does not start, and says why', async ({ scene }) => {
  await scene.create(1);
  const setting = JSON.stringify({ name: scene.name, options: { kafka: scene.kafka, stateDir: scene.folder } });
  const [shell, ...args] = [...limitedTo(4), process.execPath, '--import', 'tsx'];
  const script = join(import.meta.dirname, 'ledger-process.ts');
  // tsx would leave cut-off files in its cache.
  const env = { ...process.env, TSX_DISABLE_CACHE: '1' };
  expect(spawnSync(shell, [...args, script, setting], { env, encoding: 'utf8', timeout: 100_000 })).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/Cannot write to the state folder.*Make room/),
  });
});
