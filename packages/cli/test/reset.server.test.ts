import { operating } from '@rxactly/kafka/operating/operating';
import { startPostgres } from '@rxactly/testing/servers/index';
import { Pool } from 'pg';
import { describe, expect, onTestFinished } from 'vitest';
import type { Scene } from '../../../test/runtime/scene';
import { lines, useProject } from './project';
import { commandFor, test, until } from './stage';

const project = useProject();
const quiet = { warn: () => {}, error: () => {} };

/** An app that has counted three records of one key, and keeps its state folder. */
async function counted(scene: Scene, steps = 'count') {
  await scene.create(1);
  await scene.send(3, { partition: 0 });
  const command = commandFor(project, scene, steps);
  await command.runTo(3);
  return command;
}

const recreate = (scene: Scene, name: string) =>
  operating(scene.kafka, quiet, (cluster) => cluster.deleteTopic(name)).then(() => scene.createTopic(name, 1));

describe('reset', () => {
  test('shows its plan, and then has state count from the start, also in an old folder', async ({ scene }) => {
    const changelog = `${scene.name}.counts.changelog`;
    await scene.createTopic(changelog, 1, { 'cleanup.policy': 'compact', 'max.message.bytes': '2000000' });
    const { ok, rxactly, runTo, values } = await counted(scene, 'repartition,count');
    const before = await scene.cluster.log.describeTopics([changelog]);

    const unasked = await rxactly('reset shop.mjs --to start');
    expect(unasked.code).toBe(2);
    expect(unasked.out).toMatch(/-in +0 +3 +0 +3 back\n[^]*emptied: .*repartition.*changelog[^]*All state is deleted/);
    expect(await scene.cluster.log.describeTopics([changelog])).toEqual(before);

    await ok('reset shop.mjs --to start --yes');
    await runTo(6);
    expect(await values()).toEqual([1, 2, 3, 1, 2, 3]);
    expect(await scene.cluster.log.topicConfig(changelog)).toMatchObject({ 'max.message.bytes': '2000000' });
  });

  test('goes to a time', async ({ scene }) => {
    await scene.create(1);
    const { ok, runTo, values } = commandFor(project, scene, 'none');
    const hoursAgo = (value: number) => ({ key: 'a', value, timestamp: Date.now() - value * 3_600_000 });
    await ok(`send shop.mjs ${scene.input}`, { input: lines(...[5, 3, 1].map(hoursAgo)) });
    const { json } = await ok('reset shop.mjs --to 4h --yes --json');
    expect(json).toMatchObject([{ applied: true, offsets: [{ partition: 0, from: null, to: 1 }] }]);
    await runTo(2);
    expect(await values()).toEqual([3, 1]);
  });

  test('refuses while the app runs, and the app cannot start while it holds the group', async ({ scene }) => {
    await scene.create(1);
    const { start, rxactly } = commandFor(project, scene);
    const holding = <T>(work: () => Promise<T>) =>
      operating(scene.kafka, quiet, (cluster) => cluster.holdingGroup(scene.name, work));
    const shutOut = await holding(() => rxactly('run shop.mjs'));
    expect([shutOut.code, shutOut.out]).toEqual([1, expect.stringMatching(/If it is `rxactly reset`, wait/)]);

    const { seen } = start('run shop.mjs --instance one');
    await until(() => expect(seen.out).toContain('is running'));
    const refused = await rxactly('reset shop.mjs --to start --yes');
    expect(refused).toMatchObject({ code: 1, err: expect.stringMatching(/is running: its group has "one"/) });
    await expect(holding(async () => expect.fail('It got the group.'))).rejects.toThrow(/has got another member/);
  });

  test('skips a record and keeps state, but does not go back with it', async ({ scene }) => {
    const { ok, rxactly, runTo, values } = await counted(scene);
    await scene.send(2, { partition: 0 });
    const back = await rxactly('reset shop.mjs --to start --keep-state --yes');
    expect(back).toMatchObject({
      code: 2,
      err: expect.stringMatching(/up to offset 3, so going back to 0 would count/),
    });
    await ok(`reset shop.mjs --topic ${scene.input}:0 --to offset:4 --yes`);
    await runTo(4);
    expect(await values()).toEqual([1, 2, 3, 4]);
  });

  test('lets state go on from an input that was created again', async ({ scene }) => {
    const { ok, rxactly, runTo, values } = await counted(scene);
    await recreate(scene, scene.input);
    await scene.send(1, { partition: 0 });
    expect((await rxactly('run shop.mjs')).out).toMatch(/has been deleted since.*`rxactly reset --topic/);
    await ok(`reset shop.mjs --topic ${scene.input} --to start --yes`);
    await runTo(4);
    expect(await values()).toEqual([1, 2, 3, 4]);
  });

  test('finishes a reset that was cut short, and fits the state to an input that has grown', async ({ scene }) => {
    const { ok, rxactly, runTo, values } = await counted(scene);
    await recreate(scene, `${scene.name}.counts.changelog`);
    expect((await rxactly('run shop.mjs')).out).toMatch(/has been deleted, and with it.*`rxactly reset --to start`/);
    await scene.admin.alterConfigs({
      validateOnly: false,
      resources: [
        {
          type: 2,
          name: `${scene.name}.counts.changelog`,
          configEntries: [{ name: 'cleanup.policy', value: 'delete' }],
        },
      ],
    });
    await scene.admin.createPartitions({ topicPartitions: [{ topic: scene.input, count: 2 }] });
    await until(async () =>
      expect(await scene.cluster.log.describeTopics([scene.input])).toMatchObject([{ partitions: 2 }]),
    );
    await ok('reset shop.mjs --to start --yes');
    await runTo(6);
    expect(await values()).toEqual([1, 2, 3, 1, 2, 3]);
  });

  test('reads a table from its start, whatever the time', async ({ scene }) => {
    await Promise.all([
      scene.create(1),
      ...['prices', 'rates'].map((end) => scene.createTopic(`${scene.name}-${end}`, 1)),
    ]);
    const put = (end: string, value: number) =>
      scene.cluster.producer.send({ topic: `${scene.name}-${end}`, messages: [{ key: 'tea', value: `${value}` }] });
    for (const [end, value] of Object.entries({ prices: 3, rates: 10, in: 1 })) await put(end, value);
    const { ok, runTo, values } = commandFor(project, scene);
    await runTo(1, 'tables.mjs');
    await ok('reset tables.mjs --to end --yes');
    await put('in', 2);
    await runTo(2, 'tables.mjs');
    expect(await values()).toEqual([30, 60]);
  });

  test(
    "moves a sink's positions in PostgreSQL, and publishes no row twice",
    { timeout: 300_000 },
    async ({ scene }) => {
      const database = await startPostgres();
      const pool = new Pool({ connectionString: database.url });
      onTestFinished(() => pool.end().then(() => database.stop()));
      await pool.query('CREATE TABLE entries (id int)');
      const rows = async () => (await pool.query('SELECT id FROM entries ORDER BY id')).rows.map(({ id }) => id);
      await Promise.all([scene.create(2), scene.createTopic(`${scene.name}-dead`, 1)]);
      for (const partition of [0, 1]) await scene.send(2, { partition });
      const { ok, runTo } = commandFor(project, scene, '', { DATABASE_URL: database.url });
      await runTo(4, 'sinking.mjs');

      // As after a crash, the group trails the database in the partition that is not moved.
      const partitions = [0, 1].map((partition) => ({
        topic: scene.input,
        partition,
        offset: 0,
        leaderEpoch: -1,
        metadata: '',
      }));
      await operating(scene.kafka, quiet, ({ log, holdingGroup }) =>
        holdingGroup(scene.name, async ({ membership }) => {
          const producer = await log.producer(`${scene.name}-test`, 60_000);
          await producer.sendOffsets(scene.name, membership, partitions);
          await producer.end('commit');
          await log.group(scene.name).committedOffsets(partitions);
        }),
      );
      await ok(`reset sinking.mjs --topic ${scene.input}:0 --to offset:1 --yes`);
      await runTo(5, 'sinking.mjs');
      expect(await rows()).toEqual([0, 1, 1, 2, 3]);

      expect((await ok('reset sinking.mjs --to start --yes')).out).toMatch(
        /"entries" forgets its position in PostgreSQL/,
      );
      await runTo(9, 'sinking.mjs');
      expect(await rows()).toEqual([0, 0, 1, 1, 1, 2, 2, 3, 3]);
      expect(await scene.ids()).toEqual(await rows());
      await ok('doctor sinking.mjs --ignore replication,min-insync');
      expect((await ok('lag sinking.mjs')).out).toMatch(/is up to date/);
    },
  );

  test('deletes the state of a step that is gone', async ({ scene }) => {
    await counted(scene);
    const { ok, runTo } = commandFor(project, scene, 'none');
    expect((await ok('reset shop.mjs --to end --yes --json')).json[0].deleted).toEqual([
      `${scene.name}.counts.changelog`,
    ]);
    await scene.send(1);
    await runTo(4);
  });
});
