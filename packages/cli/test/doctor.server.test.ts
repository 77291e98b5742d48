import { freePort } from '@rxactly/testing/servers/index';
import { describe, expect } from 'vitest';
import { useProject } from './project';
import { commandFor, test } from './stage';

const project = useProject();
const ON_ONE_BROKER = '--ignore replication,min-insync,broker-version';
const findingsOf = ({ json }: { json: any[] }) =>
  json[0].findings.map(({ level, check, message, remedy = '' }: any) => `${level} ${check}: ${message} ${remedy}`);

describe('doctor', () => {
  test('warns of one replica, finds nothing else in a sound app, and creates no topic', async ({ scene }) => {
    await scene.create(1);
    const { ok, rxactly } = commandFor(project, scene, 'repartition,count');
    const { code, out } = await rxactly('doctor shop.mjs');
    expect(code).toBe(3);
    expect(out).toMatch(/warning: replication\n.*-in", .*-out".*\n {2}Remedy: Run three brokers/);
    expect(out).toMatch(/warning: min-insync\n.*\n {2}Remedy: .*min.insync.replicas=2/);
    expect(out).toMatch(/0 errors, 2 warnings.\n$/);
    expect((await ok(`doctor shop.mjs ${ON_ONE_BROKER}`)).out).toBe('No problem found.\n');
    expect((await scene.admin.listTopics()).filter((name) => name.startsWith(`${scene.name}.`))).toEqual([]);
  });

  test('names every fault of the topics at once', async ({ scene }) => {
    await Promise.all([
      scene.createTopic(scene.input, 2, { 'unclean.leader.election.enable': 'true' }),
      scene.createTopic(`${scene.name}-other`, 3),
      scene.createTopic(`${scene.name}-dead`, 1, { 'cleanup.policy': 'compact', 'min.insync.replicas': '2' }),
      scene.createTopic(`${scene.name}.counts.changelog`, 1),
    ]);
    const result = await commandFor(project, scene, 'merge,count,letters').rxactly(
      `doctor shop.mjs --json ${ON_ONE_BROKER}`,
    );
    expect(findingsOf(result)).toEqual(
      [
        /^error under-replicated: .*take no writes: ".*-dead:0"/,
        /^error topics: These topics do not exist: ".*-out"/,
        /^error partitions: .*-in" has 2, .*-other" has 3.*keyBy/,
        /^error partitions: .*changelog" has 1 partitions, but its input calls for 3/,
        /^error topic-settings: .*changelog" has cleanup.policy=delete.*Set it to compact/,
        /^warning unclean-election: .*-in".*unclean.leader.election.enable=false/,
        /^warning topic-settings: Compaction .*-dead"/,
        /^note start-up/,
      ].map((pattern) => expect.stringMatching(pattern)),
    );
  });

  test('finds an open transaction, and whose it is', async ({ scene }) => {
    await scene.create(1);
    await scene.send(2);
    const producer = await scene.openTransaction(1);
    const result = await commandFor(project, scene).rxactly(`doctor shop.mjs --json --patience 300ms ${ON_ONE_BROKER}`);
    await producer.end('abort');
    expect(findingsOf(result)[0]).toMatch(
      /^error open-transaction: A transaction (of ".*-foreign" )?has .* past offset 2/,
    );
  });

  test('finds what the app would refuse to start with', async ({ scene }) => {
    await scene.create(1);
    await scene.send(3);
    const { rxactly, runTo } = commandFor(project, scene);
    await runTo(3);
    const doctor = async (env = {}) => findingsOf(await rxactly(`doctor shop.mjs --json ${ON_ONE_BROKER}`, { env }));
    expect(await doctor()).toEqual([]);
    expect(await doctor({ STEPS: 'none' })).toEqual([
      expect.stringMatching(/^error start-up: .* has no step of that name/),
    ]);

    const partitions = [{ partition: 0, offset: '1' }];
    await scene.admin.setOffsets({ groupId: scene.name, topic: scene.input, partitions });
    expect(await doctor()).toEqual([expect.stringMatching(/^error offsets: .*already counts.*--to offset:3/)]);
    await scene.cluster.log.deleteRecords([{ topic: scene.input, partition: 0, offset: 2 }]);
    expect(await doctor()).toEqual([expect.stringMatching(/^error offsets: .*Offsets 1 to 1 were deleted/)]);
  });

  test('reports a broker that does not answer', async ({ scene }) => {
    const result = await commandFor(project, scene).rxactly(`doctor shop.mjs --json -b 127.0.0.1:${await freePort()}`);
    expect([result.code, findingsOf(result)]).toEqual([3, [expect.stringMatching(/^error connection: /)]]);
  });
});
