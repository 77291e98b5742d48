import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { kafkaLog } from '@rxactly/kafka';
import { expect, onTestFinished, test } from 'vitest';
import { openLocalState } from '../../src/state/local-state';
import { store } from '../../src/state/store';
import { systemClock } from '../../src/time/clock';
import { diskIn, never, tempFolder, textKeys } from './rig';

const counts = store<number>({ name: 'counts' });

test("on Kafka, a restore waits out a zombie's transaction, and ends on an aborted tail", async () => {
  const warnings: string[] = [];
  const note = (message: string) => void warnings.push(message);
  const logger = { warn: note, error: note };
  const log = kafkaLog({ brokers: process.env.RXACTLY_TEST_BROKERS!.split(',') }, { warn() {}, error() {} });
  onTestFinished(() => log.close());
  const { id: clusterId } = await log.connect();
  const name = randomUUID();
  await log.createTopic({ name, partitions: 1, config: { 'cleanup.policy': 'compact' } });
  const [topic] = await log.describeTopics([name]);
  const changelogs = new Map([['counts', { topic, maxBatchBytes: 100_000 }]]);

  async function start(stateDir = tempFolder()) {
    const disk = diskIn(stateDir);
    const options = { app: 'app', log, clusterId, clock: systemClock, logger, disk, changelogs, cacheBytes: 500_000 };
    const local = await openLocalState(options);
    onTestFinished(() => local.close());
    const task = local.task([{ definition: counts, keyCodec: textKeys }], 0);
    const producer = await log.producer(randomUUID(), 60_000);
    async function write(keys: number, value: number) {
      for (let key = 0; key < keys; key++) task.store(counts).set(key, value);
      task.finishSlice([], undefined);
      const sealed = task.seal();
      const offsets = await producer.produce(sealed.batches);
      return () => producer.end('commit').then(() => sealed.confirm(offsets));
    }
    const total = () =>
      task
        .store(counts)
        .range()
        .reduce((sum, entry) => sum + entry.value, 0);
    return { stateDir, local, task, producer, write, total };
  }

  const [zombie, owner, successor] = [await start(), await start(), await start()];
  await zombie.write(10, -1000);
  const commit = await owner.write(50_000, 1);
  await commit();
  const restored = successor.task.restore(never, () => {}).then(() => 'restored');
  expect(await Promise.race([restored, sleep(500, 'waiting')])).toBe('waiting');
  await zombie.producer.end('abort');
  await restored;
  expect(successor.total()).toBe(50_000);

  await owner.local.close();
  const returned = await start(owner.stateDir);
  const offsets: number[] = [];
  await returned.task.restore(never, ({ offset }) => offsets.push(offset));
  expect([offsets[0], returned.total(), warnings]).toEqual([50_012, 50_000, []]);
});
