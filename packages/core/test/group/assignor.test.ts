import { describe, expect, test } from 'vitest';
import type { MemberReport } from '../../src/group/assignment';
import { assign } from '../../src/group/assignor';
import { nameOf, PlayedGroup } from './assignor-rounds';

const stateless = [{ topics: ['in'], stores: [] }];
const stateful = [{ topics: ['in'], stores: ['sums', 'seen'] }];
const never = () => false;

function assignOnce(partitions: number, members: Record<string, Partial<MemberReport>>) {
  const blank = { groups: stateful, owned: [], generation: 1, copies: [] };
  const reports = new Map(Object.entries(members).map(([id, report]) => [id, { ...blank, ...report }]));
  const { shares } = assign({ reports, partitionCounts: new Map([['in', partitions]]), standbys: 0 });
  const names = (kind: 'active' | 'warming') =>
    Object.fromEntries([...shares].map(([id, share]) => [id, share[kind].map(nameOf)]));
  return { active: names('active'), warming: names('warming') };
}

const owns = (...partitions: number[]) => partitions.map((partition) => ({ topic: 'in', partition }));
const copiesOf = (partition: number, offset: number, isCaughtUp = false) =>
  stateful[0].stores.map((store) => ({ store, partition, offset, isCaughtUp }));

describe('a stateless task', () => {
  test('is active nowhere for one round when it moves', () => {
    const group = new PlayedGroup({ in: 8 }).join('a', stateless);
    expect(group.round()).toBe(false);
    expect(group.join('b', stateless).round()).toBe(true);
    expect(group.loads(stateless)).toEqual([4, 0]);
    expect(group.round()).toBe(false);
    expect(group.loads(stateless)).toEqual([4, 4]);
  });

  test('stays put when a member joins that would get nothing', () => {
    const group = new PlayedGroup({ in: 2 }).join('b', stateless).join('c', stateless);
    group.settle();
    expect(group.join('a', stateless).round()).toBe(false);
    expect(group.revoked).toEqual([]);
  });

  test('holds only the topics that have its partition', () => {
    const groups = [{ topics: ['wide', 'narrow', 'missing'], stores: [] }];
    const group = new PlayedGroup({ wide: 4, narrow: 2 }).join('a', groups).join('b', groups);
    group.settle();
    expect(group.names('a')).toEqual(['narrow-0', 'wide-0', 'wide-2']);
    expect(group.names('b')).toEqual(['narrow-1', 'wide-1', 'wide-3']);
  });
});

describe('a stateful task', () => {
  test('stays with its owner until the new member has caught up', () => {
    const group = new PlayedGroup({ in: 8 }).join('a', stateful);
    group.settle();
    expect(group.join('b', stateful).round(never)).toBe(true);
    const meant = group.names('b', 'warming');
    expect(meant).toHaveLength(4);
    group.round();
    expect(group.loads(stateful)).toEqual([8, 0]);
    group.round();
    expect(group.loads(stateful)).toEqual([4, 0]);
    expect(group.names('b', 'warming')).toEqual(meant);
    expect(group.round()).toBe(false);
    expect(group.names('b')).toEqual(meant);
  });

  test('waits for every one of its stores', () => {
    const { active } = assignOnce(2, { a: { owned: owns(0, 1) }, b: { copies: copiesOf(1, 9, true).slice(1) } });
    expect(active).toEqual({ a: ['in-0', 'in-1'], b: [] });
  });

  test('goes on to the member that was meant, though the one that released it is further ahead', () => {
    const released = { owned: owns(0), copies: copiesOf(1, 10, true) };
    expect(assignOnce(2, { a: released, b: { copies: copiesOf(1, 9, true) } }).active.b).toEqual(['in-1']);
  });

  test('with no owner goes to a caught-up copy, or else to the highest offset', () => {
    const behind = { a: { copies: copiesOf(0, 5) }, b: { copies: copiesOf(0, 7) } };
    expect(assignOnce(1, behind).active.b).toEqual(['in-0']);
    expect(assignOnce(1, { ...behind, c: { copies: copiesOf(0, 6, true) } }).active.c).toEqual(['in-0']);
  });

  test('runs where its state is even if that is uneven, and warms up elsewhere', () => {
    const { active, warming } = assignOnce(2, { a: { copies: [...copiesOf(0, 5), ...copiesOf(1, 5)] }, b: {} });
    expect(active).toEqual({ a: ['in-0', 'in-1'], b: [] });
    expect(warming.b).toHaveLength(1);
  });

  test('with no copy anywhere goes straight to its place', () => {
    expect(assignOnce(2, { a: { owned: owns(1) }, b: {} }).active).toEqual({ a: ['in-1'], b: ['in-0'] });
  });

  test('returns to a restarted member that still has its state', () => {
    const group = new PlayedGroup({ in: 12 }).join('a', stateful).join('b', stateful).join('c', stateful);
    group.settle();
    const before = group.names('b');
    const disk = group.leave('b');
    group.settle();
    group.join('z', stateful, disk).settle();
    expect(group.names('z')).toEqual(before);
  });

  test('fails over to its standby', () => {
    const group = new PlayedGroup({ in: 9 }, 1).join('a', stateful).join('b', stateful).join('c', stateful);
    group.settle();
    const [orphans, standbys] = [group.names('a'), group.holders('standby')];
    group.leave('a');
    group.round();
    expect(orphans.map((name) => group.holders('active').get(name))).toEqual(orphans.map((name) => standbys.get(name)));
  });
});

describe('a partition that two members claim', () => {
  test('stays with the higher generation', () => {
    const { active } = assignOnce(1, { a: { owned: owns(0), generation: 3 }, b: { owned: owns(0), generation: 4 } });
    expect(active).toEqual({ a: [], b: ['in-0'] });
  });

  test('is released by both if their generations are equal', () => {
    expect(assignOnce(1, { a: { owned: owns(0) }, b: { owned: owns(0) } }).active).toEqual({ a: [], b: [] });
  });
});

describe('in a rolling deploy', () => {
  test('a new group runs on the members that have it', () => {
    const added = { topics: ['more'], stores: [] };
    const group = new PlayedGroup({ in: 4, more: 4 }).join('old', stateless).join('new', [...stateless, added]);
    group.settle();
    expect([group.loads(stateless), group.loads([added])]).toEqual([
      [2, 2],
      [0, 4],
    ]);
  });

  test('a group that gains a topic moves, warm, to the members that read all of it', () => {
    const group = new PlayedGroup({ in: 2, more: 2 }).join('old', stateful);
    group.settle();
    group.join('new', [{ ...stateful[0], topics: ['in', 'more'] }]).round();
    expect(group.names('old')).toEqual(['in-0', 'in-1']);
    group.settle();
    expect(group.names('new')).toEqual(['in-0', 'in-1', 'more-0', 'more-1']);
  });

  test('a store whose input is renamed has one writer per partition', () => {
    const group = new PlayedGroup({ in: 2, renamed: 2 }).join('a', stateful);
    group.join('b', [{ ...stateful[0], topics: ['renamed'] }]).settle();
    expect([group.names('a'), group.names('b')]).toEqual([['in-0'], ['renamed-1']]);
  });
});

test('100 members settle on 1,000 partitions, and one more takes only its share', () => {
  const group = new PlayedGroup({ in: 1000 }, 1);
  for (let member = 0; member < 100; member++) group.join(`member-${member}`, stateful);
  expect(group.settle()).toBe(1);
  expect(new Set(group.loads(stateful))).toEqual(new Set([10]));
  expect(group.join('late', stateful).settle()).toBe(3);
  expect(group.revoked.sort()).toEqual(group.names('late'));
  expect(group.revoked).toHaveLength(9);
});
