import { startKafka, type TestKafka } from '@rxactly/testing/servers';
import { beforeAll, expect, test } from 'vitest';
import { openAdmin, openLog, sceneOn, soleMember } from './scene';

let kafka: TestKafka;
beforeAll(async () => {
  kafka = await startKafka({ brokers: 3 });
  return () => kafka.stop();
});

async function untilInSync() {
  const admin = await openAdmin(kafka.directBrokers);
  const lagging = async () =>
    (await admin.fetchTopicMetadata({ topics: await admin.listTopics() })).topics
      .flatMap((topic) => topic.partitions)
      .filter(({ isr }) => isr.length < 3);
  await expect.poll(lagging, { timeout: 60_000, interval: 250 }).toEqual([]);
}

test('transactions, reads and the group go on while each broker in turn is killed', { timeout: 240_000 }, async () => {
  const { log, name, first, topicId, producer, records, offsets, committed } = await sceneOn(
    openLog({ brokers: kafka.brokers }),
    { partitions: 3 },
  );
  const [group, member] = [log.group(name), await soleMember(log, name)];
  const partitions = [0, 1, 2];
  let [written, followed, isDone] = [0, 0, false];

  // As the runtime does: after anything unclear, a new epoch, and the group's offset says where to go on.
  async function write() {
    while (!isDone) {
      try {
        const writer = await producer();
        written = (await group.committedOffsets([first]))[0]?.offset ?? 0;
        while (!isDone && !writer.isSpent) {
          const batches = partitions.flatMap((partition) => records([`${written}`], partition));
          await Promise.all([
            writer.produce(batches),
            writer.sendOffsets(name, member, offsets(written + 1)),
            group.heartbeat(member),
          ]);
          await writer.end('commit');
          written++;
        }
      } catch (error) {
        expect(error).toMatchObject({ kind: expect.stringMatching(/unavailable|outcome-unknown|fenced/) });
      }
    }
  }
  async function follow(partition: number) {
    for (let offset = 0, leaderEpoch = -1; ;) {
      const chunk = await log.fetch({ topic: name, partition, topicId, offset, leaderEpoch, wait: true });
      followed += chunk.batches.length;
      ({ nextOffset: offset, leaderEpoch } = chunk);
    }
  }
  const writing = write();
  const failed = Promise.race([writing, ...partitions.map(follow)]);
  const progress = (from = written) =>
    Promise.race([failed, expect.poll(() => written, { timeout: 60_000 }).toBeGreaterThan(from + 10)]);
  for (const id of partitions) {
    await progress();
    await kafka.kill(id);
    await progress();
    await kafka.restart(id);
    await untilInSync();
  }
  isDone = true;
  await writing;

  const [count] = await group.committedOffsets([first]);
  const expected = Array.from({ length: count!.offset }, (_, index) => `${index}`);
  for (const partition of partitions) expect(await committed(partition)).toEqual(expected);
  await expect.poll(() => followed, { timeout: 10_000 }).toBe(3 * expected.length);
});

test('a read past the end of its leader epoch is refused, since the log was cut back', async () => {
  const { log, name, first, topicId, producer, records, committed } = await sceneOn(
    openLog({ brokers: kafka.brokers }),
  );
  async function write(value: string) {
    const writer = await producer();
    await writer.produce(records([value]));
    await writer.end('commit');
    await committed();
  }
  await write('in the first epoch');
  const { topics } = await (await openAdmin(kafka.directBrokers)).fetchTopicMetadata({ topics: [name] });
  await kafka.restart(topics[0].partitions[0].leader);
  await untilInSync();
  await write('in a later one');
  const read = (offset: number) => log.fetch({ ...first, topicId, offset, leaderEpoch: 0, wait: false });
  expect((await read(2)).leaderEpoch).toBeGreaterThan(0);
  await expect(read(3)).rejects.toMatchObject({
    kind: 'out-of-range',
    message: expect.stringContaining('cut back to offset 2'),
  });
});

test('a write says so when too few replicas are in sync', async () => {
  const { name, producer, records } = await sceneOn(openLog({ brokers: kafka.brokers }), {
    config: { 'min.insync.replicas': '3' },
  });
  await kafka.kill(2);
  const admin = await openAdmin(kafka.directBrokers.slice(0, 2));
  const inSync = async () => (await admin.fetchTopicMetadata({ topics: [name] })).topics[0].partitions[0].isr;
  await expect.poll(inSync, { timeout: 60_000 }).toHaveLength(2);
  await expect((await producer()).produce(records(['a']))).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringContaining('too few replicas are in sync'),
  });
});
