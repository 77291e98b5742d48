import { BATCH_HEADER_BYTES } from '@rxactly/core/log/index';
import { batchesOf } from '@rxactly/core/records/raw-record';
import { expect, it } from 'vitest';
import { type Cluster, errorOf, refused, scene, TIME, unique } from './scene';

export function transactionsBehave(cluster: Cluster) {
  it('shows records only once they are committed, and gives each marker an offset', async (context) => {
    const { log, at, producer, batches, read, stableAt } = await scene(cluster, context);
    const writer = await producer();
    const sent = [...batches(['a', 'b']), ...batches(['x'], 1), ...batches(['c'])];
    expect(await writer.produce(sent)).toEqual([0, 0, 2]);
    expect(await read()).toEqual([]);
    expect(await log.offsets([at(0), at(1)], 'stable')).toEqual([0, 0]);
    expect(await log.offsets([at(0), at(1)], 'end')).toEqual([3, 1]);

    await writer.end('commit');
    expect(await writer.produce(batches(['d']))).toEqual([4]);
    await writer.end('commit');
    await stableAt(6);
    expect(await read()).toEqual(['0:a', '1:b', '2:c', '4:d']);
    expect(await read(0, 1)).toEqual(['0:x']);
    expect(writer.isSpent).toBe(false);
  });

  it('hides aborted records, from whichever offset it is read', async (context) => {
    const { producer, batches, read, stableAt } = await scene(cluster, context);
    const [one, two] = [await producer(), await producer()];
    await one.produce(batches(['no', 'no']));
    await two.produce(batches(['a']));
    await one.end('abort');
    await one.produce(batches(['b']));
    await one.end('commit');
    await one.produce(batches(['no']));
    await two.end('commit');
    await two.produce(batches(['no']));
    await one.end('abort');
    await one.produce(batches(['c']));
    await two.end('abort');
    await stableAt(10);
    await one.end('commit');
    await stableAt(13);
    const all = ['2:a', '4:b', '10:c'];
    for (let offset = 0; offset <= 13; offset++) {
      expect(await read(offset)).toEqual(all.filter((record) => parseInt(record) >= offset));
    }
  });

  it('moves on past a tail of aborted records and markers', async (context) => {
    const { producer, batches, fetch, stableAt } = await scene(cluster, context);
    const writer = await producer();
    await writer.produce(batches(['no']));
    await writer.end('abort');
    await stableAt(2);
    expect(await fetch(0, { wait: true, knownEndOffset: 2 })).toMatchObject({ batches: [], nextOffset: 2 });
  });

  it('holds committed records back behind an open transaction', async (context) => {
    const { producer, batches, fetch, read, stableAt } = await scene(cluster, context);
    const [slow, quick] = [await producer(), await producer()];
    await slow.produce(batches(['a']));
    await quick.produce(batches(['b']));
    await quick.end('commit');
    await quick.produce(batches(['x'], 1));
    expect(await fetch(0)).toMatchObject({ batches: [], nextOffset: 0, stableOffset: 0, endOffset: 3 });
    await slow.end('commit');
    await stableAt(4);
    expect(await read()).toEqual(['0:a', '1:b']);
  });

  it('ends nothing where nothing was sent', async (context) => {
    const { producer, batches } = await scene(cluster, context);
    const writer = await producer();
    await writer.end('commit');
    expect(await writer.produce([])).toEqual([]);
    await writer.end('abort');
    expect(await writer.produce(batches(['a']))).toEqual([0]);
    expect(writer.isSpent).toBe(false);
  });

  it('aborts what an earlier epoch left open, and refuses its commit', async (context) => {
    const { producer, batches, read, stableAt } = await scene(cluster, context);
    const id = unique('shared');
    const old = await producer(id);
    await old.produce(batches(['no']));
    const successor = await producer(id);
    await stableAt(2);
    await refused(old.end('commit'), 'fenced');
    expect(old.isSpent).toBe(true);
    await successor.produce(batches(['a']));
    await successor.end('commit');
    await stableAt(4);
    expect(await read()).toEqual(['2:a']);
  });

  it('takes an abort after a failure, even of a transaction that is over', async (context) => {
    const { producer, batches } = await scene(cluster, context);
    const id = unique('shared');
    const old = await producer(id);
    await old.produce(batches(['no']));
    await producer(id);
    await refused(old.produce(batches(['no'])), 'fenced');
    await old.end('abort');
    expect(old.isSpent).toBe(true);
  });

  for (const wasOpen of [true, false]) {
    it(`refuses records from an earlier epoch ${wasOpen ? 'in' : 'before'} its transaction`, async (context) => {
      const { log, at, producer, batches } = await scene(cluster, context);
      const id = unique('shared');
      const old = await producer(id);
      if (wasOpen) await old.produce(batches(['no']));
      await producer(id);
      await refused(old.produce(batches(['no'])), 'fenced');
      expect(await log.offsets([at()], 'end')).toEqual([wasOpen ? 2 : 0]);
    });
  }

  it('aborts a transaction that outlives its timeout, and fences its producer', async (context) => {
    const { producer, batches, read, stableAt } = await scene(cluster, context);
    const writer = await producer(undefined, 2000);
    await writer.produce(batches(['no']));
    await stableAt(2);
    await refused(writer.end('commit'), 'fenced');
    expect(await read()).toEqual([]);
  });

  it('refuses a transaction timeout above its limit', async (context) => {
    const { producer } = await scene(cluster, context);
    await refused(producer(undefined, 900_001), 'unusable');
  });

  it('takes a batch of exactly max.message.bytes, and commits nothing after a larger one', async (context) => {
    const { producer, batches, read, stableAt } = await scene(cluster, context, {
      config: { 'max.message.bytes': '1000' },
    });
    const [fitting] = batches(['x'.repeat(922)]);
    expect(BATCH_HEADER_BYTES + fitting.end - fitting.start).toBe(1000);
    const id = unique('producer');
    const writer = await producer(id);
    await writer.produce([fitting]);
    const tooLarge = writer.produce(batches(['x'.repeat(923)]));
    expect(await errorOf(tooLarge)).toMatchObject({ kind: 'too-large', topic: fitting.topic, partition: 0 });
    expect(writer.isSpent).toBe(true);
    await refused(writer.end('commit'), 'too-large');
    await producer(id);
    await stableAt(2);
    expect(await read()).toEqual([]);
  });

  it('refuses a record with no key on a compacted topic', async (context) => {
    const { at, producer } = await scene(cluster, context, { config: { 'cleanup.policy': 'compact' } });
    const keyless = batchesOf(at(), [{ value: Buffer.from('a'), timestamp: TIME }]);
    await refused((await producer()).produce(keyless), 'invalid-record');
  });

  it('refuses a timestamp further ahead than the topic allows', async (context) => {
    const limitedBy = (setting: string) => scene(cluster, context, { config: { [setting]: '60000' } });
    // Before Kafka 3.6, one setting limited both directions.
    const { producer, batches } = await limitedBy('message.timestamp.after.max.ms').catch(() =>
      limitedBy('message.timestamp.difference.max.ms'),
    );
    await refused((await producer()).produce(batches(['a'], 0, Date.now() + 600_000)), 'invalid-record');
  });
}
