import { startKafka, type TestKafka } from '@rxactly/testing/servers';
import { map } from 'rxactly';
import { beforeAll, expect } from 'vitest';
import { counting, type Entry, ledger, type Step } from './ledger';
import { testOn, until } from './scene';

let kafka: TestKafka;
beforeAll(async () => {
  kafka = await startKafka({ brokers: 3 });
  return () => kafka.stop();
});
const test = testOn(() => kafka);

test('with too few replicas in sync the app pauses, says why, takes in a bounded part of its backlog, and resumes', async ({
  scene,
}) => {
  await scene.create(2, { 'min.insync.replicas': '3' });
  await scene.send(40);
  const [KIB, BACKLOG] = [1024, 8000];
  let isInflating = true;
  const inflate: Step = map((entry: Entry) => {
    return isInflating && entry.id >= 40 ? { ...entry, text: 'x'.repeat(32 * KIB) } : entry;
  });
  const app = await scene.run(ledger(scene.name, counting(), inflate));
  await scene.untilDone();
  const changelog = await scene.cluster.log.topicConfig(`${scene.name}.counts.changelog`);
  expect(changelog).toMatchObject({ 'min.insync.replicas': '2' });

  await kafka.kill(2);
  await until(async () => {
    const { topics } = await scene.admin.fetchTopicMetadata({ topics: [scene.input, scene.output] });
    expect(topics.flatMap(({ partitions }) => partitions.map(({ isr }) => isr.length))).toEqual([2, 2, 2, 2]);
  });
  await scene.send(BACKLOG);
  await scene.untilWarned(/replicas/i);
  expect((await scene.ids()).filter((id) => id >= 40)).toEqual([]);
  // Of 250 MiB of output, it has made what two transactions hold.
  expect((app.status().inputs - 40) * 32 * KIB).toBeLessThan(80 * KIB * KIB);

  isInflating = false;
  const { recoveries } = app.status();
  await until(() => expect(app.status().recoveries).toBeGreaterThan(recoveries));
  await kafka.restart(2);
  await scene.expectExactlyOnce();
});
