import { expect, test } from 'vitest';
import { EmbeddedCluster } from '../../src/embedded';
import { GroupMember } from '../../src/group/member';
import type { JoinRequest, TopicPartition } from '../../src/log';
import { VirtualClock } from '../../src/time/virtual-clock';

test('a member whose old JoinGroup replaces its new one gives up its claims, and asks again', async () => {
  const clock = new VirtualClock();
  const group = new EmbeddedCluster({ clock }).client({ clock, name: 'a' }).group('app');
  const requests: JoinRequest[] = [];
  const events: string[] = [];
  let owned: readonly TopicPartition[] = [];
  const join = (request: JoinRequest) => {
    requests.push(request);
    return group.join(requests.length === 2 ? { ...request, subscription: requests[0].subscription } : request);
  };
  const member: GroupMember = new GroupMember({ ...group, join }, clock, {
    instanceId: undefined,
    sessionTimeoutMs: () => 8000,
    describe: () => ({
      peer: { transactionalId: 'app.a' },
      groups: [{ topics: ['in'], stores: [] }],
      partitionCounts: { in: 1 },
      ...{ owned, copies: [], standbys: 0 },
    }),
    onAssignment: () => void events.push(`owns ${(owned = member.assignment!.active).length}`),
    onLost: () => void events.push(`owns ${(owned = []).length}`),
    onTrouble: (error) => Promise.reject(error),
    onFatal: (error) => void events.push(String(error)),
  });
  member.start();
  await clock.advance('1s');
  member.rejoin();
  await clock.advance('1s');
  member.close();
  expect(events).toEqual(['owns 1', 'owns 0', 'owns 1']);
});
