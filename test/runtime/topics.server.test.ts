import { setTimeout as sleep } from 'node:timers/promises';
import { sharedBrokers } from '@rxactly/testing/servers';
import { ConfigError, IntegrityError, json, keyBy, text, to, topology } from 'rxactly';
import { describe, expect } from 'vitest';
import { counting, entries, type Entry, ledger } from './ledger';
import { failureOf, type Scene, testOn, until, untilShares } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));

async function grow(scene: Scene, count: number) {
  await scene.admin.createPartitions({ topicPartitions: [{ topic: scene.input, count }] });
  await until(async () =>
    expect(await scene.cluster.log.describeTopics([scene.input])).toMatchObject([{ partitions: count }]),
  );
  // Or it would keep its metadata.
  await scene.cluster.producer.disconnect();
  await scene.cluster.producer.connect();
}

async function remove(scene: Scene, topic: string) {
  await scene.admin.deleteTopics({ topics: [topic] });
  await until(async () => expect(await scene.cluster.log.describeTopics([topic])).toEqual([]));
}

const setOffset = (scene: Scene, offset: number) =>
  scene.admin.setOffsets({
    groupId: scene.name,
    topic: scene.input,
    partitions: [{ partition: 0, offset: `${offset}` }],
  });

async function expectRefusal(failure: Promise<unknown>, type: new (...all: never[]) => Error, message: RegExp) {
  const error = await failure.catch((error: unknown) => error);
  expect(error).toBeInstanceOf(type);
  expect((error as Error).message).toMatch(message);
}

describe.concurrent('topics that change', () => {
  test('added partitions are picked up from their first record, whatever startAt says', async ({ scene }) => {
    await scene.create(5);
    const start = () => scene.run(ledger(scene.name), { startAt: 'latest' });
    const apps = [await start(), await start()];
    await scene.untilShares([2, 3]);
    await scene.send(40);
    await scene.untilDone();

    await grow(scene, 8);
    for (const partition of [5, 6, 7]) await scene.send(10, { partition });
    await untilShares(apps, [4, 4]);
    await scene.expectExactlyOnce();
  });

  test('with state, added partitions stop the app before it misplaces a key, and at each start', async ({ scene }) => {
    await scene.create(5);
    await scene.send(40);
    const failure = failureOf(await scene.run(ledger(scene.name, counting())));
    await scene.untilDone();
    const before = [...scene.sent];

    await grow(scene, 8);
    await scene.send(10, { partition: 0 });
    await expectRefusal(failure, IntegrityError, /grew from 5 to 8 partitions.*rxactly reset --to start/);
    await scene.expectExactlyOnce(before);
    const restart = scene.run(ledger(scene.name, counting()));
    await expectRefusal(restart, IntegrityError, /counts.changelog" has 5 partitions, but its input calls for 8/);
  });

  test('state behind a named keyBy stays in place when the input grows', async ({ scene }) => {
    await scene.create(2);
    const rekeyed = ledger(
      scene.name,
      keyBy((_, { key }) => key, { name: 'by-key' }),
      counting(),
    );
    await scene.send(40);
    const app = await scene.run(rekeyed);
    await scene.untilDone();
    await grow(scene, 3);
    await scene.send(10, { partition: 2 });
    await scene.send(40);
    await scene.untilDone();
    await app.stop();

    await scene.send(40);
    await scene.run(rekeyed);
    await scene.expectExactlyOnce();
  });

  test('a new topic that matches a pattern joins in, and the output that matches does not', async ({ scene }) => {
    await scene.create(2);
    const codecs = { key: text(), value: json<Entry>() };
    const pattern = new RegExp(`^${scene.name}`);
    await scene.run(topology(scene.name, ({ from }) => from(pattern, codecs).pipe(to(entries(scene.output)))));
    const stopLoad = scene.load();
    await scene.untilDone();

    await scene.createTopic(`${scene.name}-later`, 3);
    await scene.send(40, { topic: `${scene.name}-later` });
    await scene.untilDone();
    await stopLoad();
    await scene.expectExactlyOnce();
  });

  test('a rolling deploy whose new version reads another topic too', async ({ scene }) => {
    const other = `${scene.name}-other`;
    await Promise.all([scene.create(4), scene.createTopic(other, 4)]);
    const reading = (...names: string[]) =>
      topology(scene.name, ({ from }) => from(names.map(entries)).pipe(counting(), to(entries(scene.output))));
    const names = ['a', 'b'];
    const old = await Promise.all(names.map((instance) => scene.run(reading(scene.input), { instance })));
    const stopLoads = [scene.load(), scene.load(other)];
    await untilShares(old, [2, 2]);

    for (const [index, instance] of names.entries()) {
      await old[index].stop();
      await (
        await scene.run(reading(scene.input, other), { instance })
      ).ready;
    }
    await scene.untilShares([4, 4]);
    await Promise.all(stopLoads.map((stop) => stop()));
    await scene.expectExactlyOnce();
  });

  test('a topic that is created again stops the app, and again at the next start', async ({ scene }) => {
    await scene.create(1);
    await scene.send(5);
    const failure = failureOf(await scene.run(ledger(scene.name)));
    await scene.untilDone();
    await remove(scene, scene.input);
    await scene.createTopic(scene.input, 1);
    await expectRefusal(failure, IntegrityError, /-in" (has been|was) deleted/);

    await scene.send(10);
    await expectRefusal(failureOf(await scene.run(ledger(scene.name))), IntegrityError, /-in" has been deleted since/);
    expect(await scene.ids()).toHaveLength(5);

    await setOffset(scene, 0);
    await scene.run(ledger(scene.name));
    await scene.expectExactlyOnce();
  });
});

describe.concurrent('where an app starts', () => {
  test("at 'latest', with all that is sent once run() resolves, and only the first time", async ({ scene }) => {
    await scene.create(2);
    await scene.send(40);
    const app = await scene.run(ledger(scene.name), { startAt: 'latest' });
    await scene.send(1, { partition: 0 });
    await scene.untilDone([40]);
    await app.stop();

    await scene.send(40);
    await scene.run(ledger(scene.name), { startAt: 'latest' });
    await scene.expectExactlyOnce(scene.sent.slice(40));
  });

  test('at a time', async ({ scene }) => {
    await scene.create(2);
    await scene.send(40);
    const startAt = new Date(Date.now() + 1);
    await sleep(5);
    await scene.send(40);
    await scene.run(ledger(scene.name), { startAt });
    await scene.expectExactlyOnce(scene.sent.slice(40));
  });

  test('nowhere if its offsets have expired, until they are set on purpose', async ({ scene }) => {
    await scene.create(1);
    await scene.send(5);
    await scene.runThrough(ledger(scene.name));
    await scene.admin.deleteGroups([scene.name]);
    await scene.send(5);

    const failure = failureOf(await scene.run(ledger(scene.name)));
    await expectRefusal(
      failure,
      IntegrityError,
      /partition 0 before, but its offset there has expired.* offsets 0 to 10/,
    );
    await setOffset(scene, 5);
    await scene.run(ledger(scene.name));
    await scene.expectExactlyOnce();
  });

  test('nowhere if retention has passed its offset', async ({ scene }) => {
    await scene.create(1);
    await scene.send(5);
    await scene.runThrough(ledger(scene.name));
    await scene.send(10);
    await scene.cluster.log.deleteRecords([{ topic: scene.input, partition: 0, offset: 12 }]);

    const failure = failureOf(await scene.run(ledger(scene.name)));
    await expectRefusal(failure, IntegrityError, /Offsets 5 to 11 were deleted before they were processed/);
    expect(await scene.ids()).toHaveLength(5);
  });
});

describe.concurrent('deploys that touch state', () => {
  test('a renamed store is refused, until the old one is retired', async ({ scene }) => {
    await scene.create(2);
    await scene.send(40);
    await scene.runThrough(ledger(scene.name, counting()));

    const renamed = ledger(scene.name, counting('totals'));
    await expectRefusal(scene.run(renamed), IntegrityError, /holds data of "counts".*retired: \['counts'\]/);
    expect(await scene.cluster.log.describeTopics([`${scene.name}.totals.changelog`])).toEqual([]);
    await scene.send(40);
    await scene.runThrough(renamed, { retired: ['counts'] });
    expect((await scene.read()).map(({ n }) => n)).toEqual(Array(80).fill(1));
  });

  test('a store whose changelog was deleted is refused, also one that a later deploy added', async ({ scene }) => {
    await scene.create(1);
    for (const topology of [ledger(scene.name), ledger(scene.name, counting())]) {
      await scene.send(5);
      await scene.runThrough(topology);
    }
    const changelog = `${scene.name}.counts.changelog`;
    await remove(scene, changelog);

    const message = /changelog" has been deleted, and with it the state of "counts"/;
    await expectRefusal(scene.run(ledger(scene.name, counting())), IntegrityError, message);
    await scene.createTopic(changelog, 1, { 'cleanup.policy': 'compact' });
    await expectRefusal(scene.run(ledger(scene.name, counting())), IntegrityError, message);
    await scene.send(5);
    await scene.runThrough(ledger(scene.name, counting('afresh')));
  });

  test('a group offset behind the state is refused, also with an empty folder', async ({ scene }) => {
    await scene.create(1);
    await scene.send(10);
    await scene.runThrough(ledger(scene.name, counting()));
    await setOffset(scene, 4);

    const failure = failureOf(await scene.run(ledger(scene.name, counting())));
    await expectRefusal(failure, IntegrityError, /already counts .* up to offset 10, but the group's offset is 4/);
    await setOffset(scene, 10);
    await scene.send(40);
    await scene.run(ledger(scene.name, counting()));
    await scene.expectExactlyOnce();
  });

  test.for([
    ['counts.changelog', 2, {}, /cleanup.policy=delete, which can lose records. Set it to compact/],
    ['counts.changelog', 2, { 'cleanup.policy': 'compact,delete' }, /cleanup.policy=compact,delete/],
    ['by-key.repartition', 2, {}, /retention.ms=\d+, which can lose records. Set it to -1/],
    ['starts', 2, { 'cleanup.policy': 'compact' }, /has 2 partitions, but must have exactly one/],
  ] as const)(
    'APP.%s with %i partitions and %o is refused',
    async ([suffix, partitions, config, message], { scene }) => {
      await Promise.all([scene.create(2), scene.createTopic(`${scene.name}.${suffix}`, partitions, config)]);
      const byKey = keyBy((_: Entry, { key }: { key: string | null }) => key, { name: 'by-key' });
      await expectRefusal(scene.run(ledger(scene.name, byKey, counting())), ConfigError, message);
    },
  );

  test('internal topics that were made beforehand are used as they are', async ({ scene }) => {
    const compacted = { 'cleanup.policy': 'compact' };
    await Promise.all([
      scene.create(2),
      scene.createTopic(`${scene.name}.starts`, 1, compacted),
      scene.createTopic(`${scene.name}.by-key.repartition`, 3, { 'retention.ms': '-1' }),
      scene.createTopic(`${scene.name}.counts.changelog`, 3, compacted),
    ]);
    await scene.send(80);
    const byKey = keyBy((_: Entry, { key }: { key: string | null }) => key, { name: 'by-key' });
    await untilShares([await scene.run(ledger(scene.name, byKey, counting()))], [2 + 3]);
    await scene.expectExactlyOnce();
  });
});
