import { startKafka, type TestKafka } from '@rxactly/testing/servers';
import { setTimeout as sleep } from 'node:timers/promises';
import { beforeAll, expect, test } from 'vitest';
import { openAdmin, openLog, sceneOn } from './scene';

let kafka: TestKafka;
beforeAll(async () => {
  const settings = {
    'transactional.id.expiration.ms': 3000,
    'transaction.remove.expired.transaction.cleanup.interval.ms': 200,
  };
  kafka = await startKafka({ settings });
  return () => kafka.stop();
});

const scene = (spec = {}) => sceneOn(openLog({ brokers: kafka.brokers }), spec);

test.each(['gzip', 'snappy', 'lz4', 'zstd'])("reads what Kafka's Java producer compressed with %s", async (codec) => {
  const { log, name, first, topicId, committed } = await scene();
  const lines = Array.from({ length: 20_000 }, (_, index) => `order ${index} ${'é'.repeat(index % 50)}`);
  const args = [
    '--bootstrap-server',
    kafka.directBrokers[0],
    '--topic',
    name,
    '--compression-codec',
    codec,
    '--max-partition-memory-bytes',
    '500000',
  ];
  // The class moved in Kafka 4.
  await kafka
    .runJava('org.apache.kafka.tools.ConsoleProducer', args, lines.join('\n') + '\n')
    .catch(() => kafka.runJava('kafka.tools.ConsoleProducer', args, lines.join('\n') + '\n'));
  expect(await committed()).toEqual(lines);
  // Only a batch that was decompressed starts at the beginning of its buffer.
  expect((await log.fetch({ ...first, topicId, offset: 0, wait: false })).batches[0].start).toBe(0);
});

test('a producer whose transactional id has expired is fenced, and a new epoch goes on', async () => {
  const { producer, records, committed } = await scene();
  const idle = await producer();
  await sleep(5000);
  await expect(idle.produce(records(['stale']))).rejects.toMatchObject({ kind: 'fenced', code: 49 });
  const writer = await producer();
  await writer.produce(records(['fresh']));
  await writer.end('commit');
  expect(await committed()).toEqual(['fresh']);
});

test('a topic that was created again is neither read nor written as the old one', async () => {
  const { log, name, first, topicId, producer, records } = await scene();
  const writer = await producer();
  await writer.produce(records(['old']));
  await writer.end('commit');
  const waiting = log
    .fetch({ ...first, topicId, offset: 2, wait: true, knownEndOffset: 2 })
    .catch((error: unknown) => error);
  await (await openAdmin(kafka.directBrokers)).deleteTopics({ topics: [name] });
  await expect.poll(() => log.describeTopics([name])).toEqual([]);
  const again = await scene({ name });
  expect(again.topicId).not.toBe(topicId);
  await expect(writer.produce(records(['misplaced']))).rejects.toMatchObject({ kind: 'topic-changed' });
  expect(await waiting).toMatchObject({ kind: 'topic-changed' });
  expect(await again.committed()).toEqual([]);
});

test('a write to a missing topic or partition names it', async () => {
  const { name, producer, records } = await scene();
  await expect((await producer()).produce(records(['a'], 1))).rejects.toThrow(`Topic "${name}" has no partition 1`);
  const astray = records(['a']).map((batch) => ({ ...batch, topic: 'nowhere' }));
  await expect((await producer()).produce(astray)).rejects.toThrow('Topic "nowhere" does not exist');
});

test('a backlog wider than one response gives every partition its turn', async () => {
  const partitions = Array.from({ length: 24 }, (_, partition) => partition);
  const { log, name, topicId, producer, records } = await scene({ partitions: partitions.length });
  const writer = await producer();
  const values = ['a', 'b', 'c'].map((letter) => letter.repeat(900_000));
  await writer.produce(partitions.flatMap((partition) => records(values, partition)));
  await writer.end('commit');
  const places = partitions.map((partition) => ({ topic: name, partition }));
  await expect.poll(async () => Math.min(...(await log.offsets(places, 'stable')))).toBe(4);
  const order: number[] = [];
  let inFirstResponse = Infinity;
  await Promise.all(
    places.map(async (place) => {
      for (let offset = 0; offset < 3; offset++) {
        const { batches } = await log.fetch({ ...place, topicId, offset, wait: false });
        expect(batches).toMatchObject([{ baseOffset: offset }]);
        if (order.push(offset) === 1) setImmediate(() => (inFirstResponse = order.length));
      }
    }),
  );
  expect(order).toEqual(order.toSorted());
  expect(inFirstResponse * 900_000).toBeLessThan(8 * 2 ** 20);
});

test.each([
  { generation: -1, memberId: 'someone' },
  { generation: 1, memberId: '' },
])('offsets are refused with %j, which no broker would fence', async (membership) => {
  const { log, name, first, producer, offsets } = await scene();
  const writer = await producer();
  await expect(writer.sendOffsets(name, membership, offsets(1))).rejects.toThrow('need a member');
  await expect(writer.end('commit')).rejects.toMatchObject({ kind: 'unknown-member' });
  expect(await log.group(name).committedOffsets([first])).toEqual([undefined]);
});
