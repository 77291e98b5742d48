import { expect, it } from 'vitest';
import { type Cluster, eventually, pause, refused, scene, staysPending } from './scene';

/** That a broker allows by default. */
const SHORTEST_SESSION_MS = 6000;

export function groupsBehave(cluster: Cluster) {
  it('shows the leader every subscription, and gives each member its share', async (context) => {
    const { topic, at, members, member } = await scene(cluster, context);
    const [leader] = await members({});
    const follower = await member();
    const joining = follower.join('from the follower');
    await leader.noticeRebalance();
    await staysPending(joining);
    const { subscriptions, membership } = await leader.join();
    expect(await joining).toMatchObject({ membership: { generation: 2 } });
    expect((await joining).subscriptions).toBeUndefined();
    expect([membership.generation, subscriptions?.size]).toEqual([2, 2]);
    expect(subscriptions?.get(follower.membership.memberId)).toEqual({
      topics: [topic],
      owned: [at(1)],
      userData: Buffer.from('from the follower'),
    });

    const syncing = follower.sync();
    await staysPending(syncing);
    await follower.heartbeat();
    expect(await leader.sync([leader, follower])).toEqual({ partitions: [at(0)], userData: Buffer.from('share 0') });
    expect(await syncing).toEqual({ partitions: [at(1)], userData: Buffer.from('share 1') });
    expect(await follower.sync()).toEqual(await syncing);
  });

  it('gives an empty share to a member that the leader leaves out', async (context) => {
    const only = await (await scene(cluster, context)).member();
    await only.join();
    expect(await only.sync([])).toEqual({ partitions: [], userData: Buffer.alloc(0) });
  });

  it('refuses an old generation and an unknown member', async (context) => {
    const [leader] = await (await scene(cluster, context)).members({}, {});
    const { group, membership } = leader;
    await refused(group.heartbeat({ ...membership, generation: 1 }), 'stale-generation');
    await refused(group.sync({ ...membership, generation: 1 }), 'stale-generation');
    leader.membership = { ...membership, memberId: 'stranger' };
    await refused(leader.heartbeat(), 'unknown-member');
    await refused(leader.join(), 'unknown-member');
  });

  it('rebalances for a follower only if its subscription changed', async (context) => {
    const [leader, follower] = await (await scene(cluster, context)).members({}, {});
    expect((await follower.join()).membership.generation).toBe(2);
    await leader.heartbeat();
    const joining = follower.join('changed');
    await leader.noticeRebalance();
    await leader.join();
    expect((await joining).membership.generation).toBe(3);
  });

  it('rebalances whenever the leader joins again', async (context) => {
    const [leader] = await (await scene(cluster, context)).members({});
    expect((await leader.join()).membership.generation).toBe(2);
    // Until it has synced, it is taken to have missed the answer.
    expect((await leader.join()).membership.generation).toBe(2);
  });

  it('turns a waiting sync away when another rebalance begins', async (context) => {
    const [leader, follower] = await (await scene(cluster, context)).members({}, {});
    await Promise.all([leader.join('changed'), follower.join('changed')]);
    const syncing = follower.sync();
    await staysPending(syncing);
    await Promise.all([refused(syncing, 'rebalancing'), leader.group.leave(leader.membership)]);
    await refused(follower.sync(), 'rebalancing');
    expect((await follower.join()).subscriptions?.size).toBe(1);
  });

  it('drops a member that falls silent, and keeps one that sends heartbeats', async (context) => {
    const session = { sessionTimeoutMs: SHORTEST_SESSION_MS };
    const [lively, silent] = await (await scene(cluster, context)).members(session, session);
    await lively.noticeRebalance();
    expect((await lively.join()).subscriptions?.size).toBe(1);
    await refused(silent.heartbeat(), 'unknown-member');
  });

  it('keeps a member past its session while its join waits', async (context) => {
    const [slow, waiting] = await (
      await scene(cluster, context)
    ).members({}, { sessionTimeoutMs: SHORTEST_SESSION_MS });
    const joining = waiting.join('changed');
    await pause(SHORTEST_SESSION_MS + 500);
    expect((await slow.join()).subscriptions?.size).toBe(2);
    await joining;
  });

  it('drops a member that does not join within the rebalance timeout, unless it is static', async (context) => {
    const short = { rebalanceTimeoutMs: 3000 };
    const { members } = await scene(cluster, context);
    const [named, unnamed, prompt] = await members({ ...short, instanceId: 'named' }, short, short);
    const { subscriptions } = await prompt.join('changed');
    expect(new Set(subscriptions?.keys())).toEqual(new Set([named, prompt].map((each) => each.membership.memberId)));
    await refused(unnamed.heartbeat(), 'unknown-member');
    await refused(named.heartbeat(), 'stale-generation');
  });

  it('drops a leader that joins and never syncs', async (context) => {
    const only = await (await scene(cluster, context)).member({ rebalanceTimeoutMs: 1000 });
    await only.join();
    await eventually(() => refused(only.heartbeat(), 'unknown-member'));
  });

  for (const [index, role] of ['leader', 'follower'].entries()) {
    it(`lets a static ${role} come back with no rebalance, and fences its old self`, async (context) => {
      const { at, members, member } = await scene(cluster, context);
      const all = await members({ instanceId: 'pod-0' }, { instanceId: 'pod-1' });
      const restarted = await member({ instanceId: `pod-${index}` });
      const { membership, subscriptions } = await restarted.join('changed');
      expect(membership).toMatchObject({ generation: 2, instanceId: `pod-${index}` });
      expect(subscriptions).toBeUndefined();
      expect((await restarted.sync()).partitions).toEqual([at(index)]);
      await all[1 - index].heartbeat();
      await refused(all[index].heartbeat(), 'instance-fenced');
      await refused(all[index].join(), 'instance-fenced');
    });
  }

  it('keeps a static leader the leader after its restart', async (context) => {
    const { members, member } = await scene(cluster, context);
    await members({ instanceId: 'pod' });
    const restarted = await member({ instanceId: 'pod' });
    await restarted.join();
    await restarted.sync();
    expect(await restarted.join()).toMatchObject({ membership: { generation: 2 }, subscriptions: { size: 1 } });
  });

  it('rebalances again if a static member comes back before the shares are out', async (context) => {
    const { member } = await scene(cluster, context);
    const [old, restarted] = [await member({ instanceId: 'pod' }), await member({ instanceId: 'pod' })];
    await old.join();
    expect(await restarted.join()).toMatchObject({ membership: { generation: 2 }, subscriptions: { size: 1 } });
    await refused(old.sync([old]), 'instance-fenced');
  });

  it('forgets a static member that leaves', async (context) => {
    const [stays, leaves] = await (await scene(cluster, context)).members({}, { instanceId: 'pod' });
    await leaves.group.leave(leaves.membership);
    await refused(stays.heartbeat(), 'rebalancing');
    await refused(leaves.heartbeat(), 'unknown-member');
  });
}
