import { RecordHeaders } from '@rxactly/core/records/headers';
import { batchesOf, rawRecordsOf } from '@rxactly/core/records/raw-record';
import { expect, it } from 'vitest';
import { type Cluster, eventually, refused, scene, staysPending, TIME, unique } from './scene';

export function topicsBehave(cluster: Cluster) {
  it('describes the topics that exist, and creates none by asking', async (context) => {
    const { log, topic, topicId } = await scene(cluster, context);
    const missing = unique('missing');
    expect(await log.describeTopics([missing, topic])).toEqual([{ name: topic, id: topicId, partitions: 2 }]);
    expect(await log.describeTopics([])).toEqual([]);
    const names = (await log.describeTopics()).map(({ name }) => name);
    expect(names).toContain(topic);
    expect(names.filter((name) => name === missing || name.startsWith('__'))).toEqual([]);
  });

  it('leaves a topic as it is when it is created again', async (context) => {
    const { log, topic, topicId } = await scene(cluster, context, { config: { 'cleanup.policy': 'compact' } });
    await log.createTopic({ name: topic, partitions: 5 });
    expect(await log.describeTopics([topic])).toEqual([{ name: topic, id: topicId, partitions: 2 }]);
    expect(await log.topicConfig(topic)).toMatchObject({ 'cleanup.policy': 'compact', 'max.message.bytes': '1048588' });
  });

  it('refuses a topic name that Kafka forbids', async (context) => {
    const { log } = await scene(cluster, context);
    await refused(log.createTopic({ name: 'two words', partitions: 1 }), 'unusable');
  });

  it('shows added partitions under the same topic id', async (context) => {
    const { log, topic, topicId, at } = await scene(cluster, context);
    await cluster.addPartitions(topic, 3);
    const grown = [{ name: topic, id: topicId, partitions: 3 }];
    await eventually(async () => expect(await log.describeTopics([topic])).toEqual(grown));
    expect(await log.offsets([at(2)], 'end')).toEqual([0]);
  });

  it('never reads another topic under the same name', async (context) => {
    const { log, topic, topicId, fetch, commit } = await scene(cluster, context);
    await commit(['old']);
    const waiting = refused(fetch(2, { wait: true, knownEndOffset: 2 }), 'topic-changed');
    await cluster.deleteTopic(topic);
    await waiting;
    await refused(fetch(0), 'topic-changed');
    await log.createTopic({ name: topic, partitions: 2 });
    expect((await log.describeTopics([topic]))[0].id).not.toBe(topicId);
    await refused(fetch(0), 'topic-changed');
  });

  it('keeps null, empty and repeated parts of a record apart', async (context) => {
    const { at, producer, fetch, stableAt } = await scene(cluster, context);
    const empty = Buffer.alloc(0);
    const headers = RecordHeaders.from({ a: ['1', null, ''], b: 'ü' });
    const records = [
      { key: null, value: empty, timestamp: TIME, headers },
      { key: empty, value: null, timestamp: TIME - 5, headers: RecordHeaders.none },
    ];
    const writer = await producer();
    await writer.produce(batchesOf(at(), records));
    await writer.end('commit');
    await stableAt(3);
    expect(rawRecordsOf(await fetch(0))).toEqual(records.map((record, offset) => ({ ...record, offset })));
  });

  it('stamps records with its own time where the topic says so', async (context) => {
    const { fetch, commit } = await scene(cluster, context, { config: { 'message.timestamp.type': 'LogAppendTime' } });
    const before = Date.now();
    await commit(['a'], 5);
    expect(rawRecordsOf(await fetch(0))[0].timestamp).toBeGreaterThanOrEqual(before - 1000);
  });

  it('finds the first record at or after a time, or else the stable offset', async (context) => {
    const { log, at, commit } = await scene(cluster, context);
    await commit(['a'], TIME);
    await commit(['b'], Date.now() + 60_000);
    const found = (time: number) => log.offsets([at(0), at(1)], { time });
    expect(await found(TIME)).toEqual([0, 0]);
    expect(await found(Date.now() + 30_000)).toEqual([2, 0]);
    expect(await found(Date.now() + 90_000)).toEqual([4, 0]);
  });

  it('refuses an offset outside the log', async (context) => {
    const { log, at, fetch, commit, read } = await scene(cluster, context);
    await commit(['a', 'b', 'c']);
    await log.deleteRecords([{ ...at(), offset: 2 }]);
    expect(await log.offsets([at(0), at(1)], 'earliest')).toEqual([2, 0]);
    await refused(fetch(1), 'out-of-range');
    await refused(fetch(5), 'out-of-range');
    expect(await read(2)).toEqual(['2:c']);
  });

  it('gives a backlog in bounded chunks', async (context) => {
    const { fetch, commit, read } = await scene(cluster, context);
    await commit(Array.from({ length: 40 }, () => 'x'.repeat(100_000)));
    const { nextOffset } = await fetch(0);
    expect(nextOffset).toBeGreaterThan(0);
    expect(nextOffset).toBeLessThanOrEqual(20);
    expect(await read()).toHaveLength(40);
  });

  it('holds a waiting fetch until the log moves, and delays no other meanwhile', async (context) => {
    const { fetch, producer, batches } = await scene(cluster, context);
    const first = fetch(0, { wait: true, knownEndOffset: 0 });
    await staysPending(first);
    expect(await fetch(0)).toMatchObject({ batches: [], nextOffset: 0, stableOffset: 0, endOffset: 0 });

    const writer = await producer();
    await writer.produce(batches(['a']));
    expect(await first).toMatchObject({ batches: [], nextOffset: 0, stableOffset: 0, endOffset: 1 });
    const second = fetch(0, { wait: true, knownEndOffset: 1 });
    await staysPending(second);
    await writer.end('commit');
    expect(await second).toMatchObject({ batches: [{ baseOffset: 0, count: 1 }], nextOffset: 2, endOffset: 2 });
  });

  it('rejects a waiting fetch on its signal, and every call on closing', async (context) => {
    const { log, at, fetch } = await scene(cluster, context);
    const abort = new AbortController();
    const aborted = refused(fetch(0, { wait: true, knownEndOffset: 0, signal: abort.signal }), 'closed');
    const other = fetch(0, { wait: true, knownEndOffset: 0 });
    abort.abort();
    await aborted;
    await staysPending(other);
    await Promise.all([refused(other, 'closed'), log.close()]);
    await refused(log.offsets([at()], 'end'), 'closed');
  });
}
