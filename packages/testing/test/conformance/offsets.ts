import { expect, it } from 'vitest';
import { type Cluster, eventually, refused, scene, staysPending, unique } from './scene';

export function offsetsBehave(cluster: Cluster) {
  it('commits offsets with their metadata, and none of an aborted transaction', async (context) => {
    const { at, group, groupId, members, producer, offsets } = await scene(cluster, context);
    expect(await group.committedOffsets([at(0), at(1)])).toEqual([undefined, undefined]);
    const [{ membership }] = await members({});
    const writer = await producer();
    const offset = { ...at(1), offset: 2 ** 40, leaderEpoch: 0, metadata: 'nöte' };
    await writer.sendOffsets(groupId, membership, [offset]);
    await writer.end('commit');
    await writer.sendOffsets(groupId, membership, [...offsets(8, 0), ...offsets(9, 1)]);
    await writer.end('abort');
    expect(await group.committedOffsets([at(1), at(0)])).toEqual([offset, undefined]);
  });

  it('holds a read of offsets while a transaction has some pending for that partition', async (context) => {
    const { at, group, groupId, members, producer, offsets, committed } = await scene(cluster, context);
    const [{ membership }] = await members({});
    const writer = await producer();
    await writer.sendOffsets(groupId, membership, offsets(7));
    const reading = committed();
    await staysPending(reading);
    expect(await group.committedOffsets([at(1)])).toEqual([undefined]);
    await writer.end('commit');
    expect(await reading).toBe(7);
  });

  it('drops pending offsets when another takes the transactional id', async (context) => {
    const { groupId, members, producer, offsets, committed } = await scene(cluster, context);
    const [{ membership }] = await members({});
    const id = unique('shared');
    const old = await producer(id);
    await old.sendOffsets(groupId, membership, offsets(7));
    await producer(id);
    expect(await committed()).toBeUndefined();
    await refused(old.sendOffsets(groupId, membership, offsets(8)), 'fenced');
  });

  it('keeps the offset that was sent last, whichever transaction ends last', async (context) => {
    const { groupId, members, producer, offsets, committed } = await scene(cluster, context);
    const [{ membership }] = await members({});
    const [first, second] = [await producer(), await producer()];
    await first.sendOffsets(groupId, membership, offsets(5));
    await second.sendOffsets(groupId, membership, offsets(3));
    await second.end('commit');
    await first.end('commit');
    expect(await committed()).toBe(3);
  });

  it('takes offsets in every phase of a rebalance, but only with the current generation', async (context) => {
    const { groupId, members, member, producer, offsets, committed } = await scene(cluster, context);
    const [leader] = await members({});
    const before = leader.membership;
    const writer = await producer();
    const joining = (await member()).join();
    await leader.noticeRebalance();
    await writer.sendOffsets(groupId, before, offsets(1));
    await writer.end('commit');

    await Promise.all([leader.join(), joining]);
    await refused(writer.sendOffsets(groupId, before, offsets(2)), 'stale-generation');
    expect(writer.isSpent).toBe(false);
    await writer.sendOffsets(groupId, leader.membership, offsets(3));
    await writer.end('commit');
    expect(await committed()).toBe(3);
  });

  it('commits no records while their offsets stand refused', async (context) => {
    const { groupId, members, producer, batches, offsets, read, stableAt } = await scene(cluster, context);
    const [{ membership }] = await members({});
    const id = unique('producer');
    const writer = await producer(id);
    await writer.produce(batches(['no']));
    await refused(writer.sendOffsets(groupId, { ...membership, generation: 9 }, offsets(1)), 'stale-generation');
    await refused(writer.end('commit'), 'stale-generation');
    await producer(id);
    await stableAt(2);
    expect(await read()).toEqual([]);
  });

  it('refuses offsets from a member that is gone, but commits those it sent before', async (context) => {
    const { groupId, members, producer, offsets, committed } = await scene(cluster, context);
    const [{ group, membership }] = await members({});
    const writer = await producer();
    await writer.sendOffsets(groupId, membership, offsets(1));
    await group.leave(membership);
    await writer.end('commit');
    expect(await committed()).toBe(1);
    await refused(writer.sendOffsets(groupId, membership, offsets(2)), 'unknown-member');
    expect(writer.isSpent).toBe(true);
  });

  it('refuses offsets from a static member whose place was taken', async (context) => {
    const { groupId, members, member, producer, offsets } = await scene(cluster, context);
    const [{ membership }] = await members({ instanceId: 'pod' });
    await (await member({ instanceId: 'pod' })).join();
    await refused((await producer()).sendOffsets(groupId, membership, offsets(1)), 'instance-fenced');
  });

  it('refuses offsets that no generation would fence', async (context) => {
    const { groupId, producer, offsets } = await scene(cluster, context);
    const nobody = { memberId: '', generation: -1 };
    await refused((await producer()).sendOffsets(groupId, nobody, offsets(1)), 'unknown-member');
  });

  it('sends records and offsets side by side', async (context) => {
    const { groupId, members, producer, batches, offsets, committed, read, stableAt } = await scene(cluster, context);
    const [{ membership }] = await members({});
    const writer = await producer();
    for (const round of [1, 2, 3]) {
      await Promise.all([
        writer.produce(batches([`${round}`])),
        writer.sendOffsets(groupId, membership, offsets(round)),
      ]);
      await writer.end('commit');
    }
    await stableAt(6);
    expect([await committed(), await read()]).toEqual([3, ['0:1', '2:2', '4:3']]);
  });

  it('forgets the offsets of a deleted topic', async (context) => {
    const { log, topic, groupId, members, producer, offsets, committed } = await scene(cluster, context);
    const [{ membership }] = await members({});
    const writer = await producer();
    await writer.sendOffsets(groupId, membership, offsets(1));
    await writer.end('commit');
    expect(await committed()).toBe(1);
    await cluster.deleteTopic(topic);
    await log.createTopic({ name: topic, partitions: 2 });
    await eventually(async () => expect(await committed()).toBeUndefined());
  });
}
