import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { TaskGroup } from '../../src/group/assignment';
import { assign } from '../../src/group/assignor';
import { PlayedGroup, type PlayedMember } from './assignor-rounds';

const RUNS = { seed: 20, numRuns: 200 };
const spread = (loads: number[]) => Math.max(...loads) - Math.min(...loads);

const shapes = fc.array(
  fc.record({ partitions: fc.integer({ min: 1, max: 13 }), topics: fc.nat(1), stores: fc.nat(2) }),
  { minLength: 1, maxLength: 5 },
);
const changes = fc.array(
  fc.record({
    toggled: fc.uniqueArray(fc.constantFrom(...'abcdefg'), { minLength: 1, maxLength: 4 }),
    keepsDisk: fc.boolean(),
    roundsBeforeNext: fc.nat(4),
  }),
  { minLength: 1, maxLength: 6 },
);
const luck = fc.infiniteStream(fc.noBias(fc.boolean())).map((coins) => () => coins.next().value as boolean);

type ValueOf<A> = A extends fc.Arbitrary<infer T> ? T : never;

function topologyOf(shape: ValueOf<typeof shapes>) {
  const counts: Record<string, number> = {};
  const groups = shape.map(({ partitions, topics, stores }, index) => {
    const names = [`left${index}`, `right${index}`].slice(0, topics + 1);
    names.forEach((name, nth) => (counts[name] = partitions + (stores === 0 ? nth * 2 : 0)));
    return { topics: names, stores: [`sums${index}`, `seen${index}`].slice(0, stores) };
  });
  return { counts, groups };
}

/** Members come and go, also in the middle of hand-overs. It ends just after the last change. */
function churn(
  group: PlayedGroup,
  history: ValueOf<typeof changes>,
  catchesUp: () => boolean,
  groupsOf: (id: string) => TaskGroup[],
) {
  const disks = new Map<string, PlayedMember['copies']>();
  for (const { toggled, keepsDisk, roundsBeforeNext } of history) {
    for (let round = 0; round < roundsBeforeNext; round++) group.round(catchesUp);
    for (const id of toggled) {
      if (!group.members.has(id)) group.join(id, groupsOf(id), keepsDisk ? disks.get(id) : undefined);
      else if (group.members.size > 1) disks.set(id, group.leave(id));
    }
  }
  return group;
}

/** Once the members stay, slow warm-ups change no task's destination and nothing moves twice. */
function expectSteadyCourse(group: PlayedGroup, catchesUp: () => boolean) {
  group.revoked = [];
  group.round(catchesUp);
  const meant = group.holders('warming');
  for (let round = 0; round < 4; round++) {
    group.round(catchesUp);
    expect([...group.holders('warming')].filter(([name, [id]]) => meant.get(name)?.[0] !== id)).toEqual([]);
  }
  group.settle();
  const owners = group.holders('active');
  expect([...meant].filter(([name, [id]]) => owners.get(name)?.[0] !== id)).toEqual([]);
  expect(new Set(group.revoked).size).toBe(group.revoked.length);
}

test('any history settles with every partition owned, even loads and its standbys, and then stays', () => {
  const property = fc.property(shapes, changes, luck, fc.nat(2), (shape, history, catchesUp, standbys) => {
    const { counts, groups } = topologyOf(shape);
    const group = churn(new PlayedGroup(counts, standbys), history, catchesUp, () => groups);
    group.settle();

    const owners = group.holders('active');
    expect(owners.size).toBe(Object.values(counts).reduce((a, b) => a + b));
    expect(spread(group.loads(groups))).toBeLessThanOrEqual(1);
    const spares = group.holders('standby');
    for (const taskGroup of groups) {
      expect(spread(group.loads([taskGroup]))).toBeLessThanOrEqual(1);
      const wanted = taskGroup.stores.length === 0 ? 0 : Math.min(standbys, group.members.size - 1);
      const [topic] = taskGroup.topics;
      for (let p = 0; p < counts[topic]; p++) expect(spares.get(`${topic}-${p}`) ?? []).toHaveLength(wanted);
    }
    expect(group.round()).toBe(false);
    expect(group.holders('active')).toEqual(owners);
  });
  fc.assert(property, RUNS);
});

test('a task ends at the member that first warmed up for it', () => {
  const property = fc.property(shapes, changes, luck, (shape, history, catchesUp) => {
    const { counts, groups } = topologyOf(shape);
    expectSteadyCourse(
      churn(new PlayedGroup(counts), history, catchesUp, () => groups),
      catchesUp,
    );
  });
  fc.assert(property, RUNS);
});

test('standbys that catch up first make no task move twice', () => {
  const property = fc.property(shapes, changes, luck, fc.nat(1), (shape, history, catchesUp, more) => {
    const { counts, groups } = topologyOf(shape);
    const group = churn(new PlayedGroup(counts, 1 + more), history, catchesUp, () => groups);
    group.revoked = [];
    for (let round = 0; round < 5; round++) group.round(catchesUp);
    group.settle();
    expect(new Set(group.revoked).size).toBe(group.revoked.length);
  });
  fc.assert(property, RUNS);
});

test('within a group, a newcomer is the only one to gain and a departure takes nothing from the others', () => {
  const property = fc.property(shapes, changes, luck, (shape, history, catchesUp) => {
    const { counts, groups } = topologyOf([{ ...shape[0], stores: 0 }]);
    const group = churn(new PlayedGroup(counts), history, catchesUp, () => groups);
    expect(group.settle()).toBeLessThanOrEqual(2);
    group.revoked = [];
    group.join('c2', groups).settle();
    expect(group.revoked.splice(0).sort()).toEqual(group.names('c2'));
    group.leave([...group.members.keys()][0]);
    expect(group.settle()).toBe(1);
  });
  fc.assert(property, RUNS);
});

// A partition may move twice here, since members group the topics differently.
test('members with different topologies settle too, and then stay', () => {
  const topics = ['p', 'q', 'r', 's'];
  const version = fc
    .tuple(fc.array(fc.nat(3), { minLength: 4, maxLength: 4 }), fc.shuffledSubarray(['x', 'y', 'z']))
    .map(([groupOfTopic, stores]) =>
      [0, 1, 2]
        .map((n) => ({ topics: topics.filter((_, i) => groupOfTopic[i] === n), stores: stores.slice(n, n + 1) }))
        .filter((group) => group.topics.length > 0),
    );
  const versions = fc.array(version, { minLength: 2, maxLength: 3 });
  const property = fc.property(versions, changes, luck, fc.nat(6), (all, history, catchesUp, more) => {
    const counts = Object.fromEntries(topics.map((topic) => [topic, 1 + more]));
    const group = churn(new PlayedGroup(counts), history, catchesUp, (id) => all[id.charCodeAt(0) % all.length]);
    group.settle();
    const owners = group.holders('active');
    expect(owners.size).toBeGreaterThan(0);
    expect(group.round()).toBe(false);
    expect(group.holders('active')).toEqual(owners);
  });
  fc.assert(property, RUNS);
});

test('the order of the reports makes no difference', () => {
  const property = fc.property(shapes, changes, luck, (shape, history, catchesUp) => {
    const { counts, groups } = topologyOf(shape);
    const input = churn(new PlayedGroup(counts, 1), history, catchesUp, () => groups).input();
    const reversed = [...input.reports].reverse().map(([id, { groups, owned, copies, generation }]) => {
      const report = {
        generation,
        groups: groups.toReversed(),
        owned: owned.toReversed(),
        copies: copies.toReversed(),
      };
      return [id, report] as const;
    });
    expect(assign({ ...input, reports: new Map(reversed) })).toEqual(assign(input));
  });
  fc.assert(property, RUNS);
});
