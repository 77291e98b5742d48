import { deadLetter, text, to, topology } from 'rxactly';
import { firstValueFrom, map, merge } from 'rxjs';
import { expect, test } from 'vitest';
import { openLog, sceneOn } from '../scene';
import { type Grant, grantsFor, userWith } from './grants';
import type { SecuredKafka } from './secured-kafka';
import { complaintsOverItsLife, newElection, runLogged, tallyNamed } from './whole-app';

const TEMPLATE = grantsFor(tallyNamed('APP').tally);
const guardsSize = ({ operation, name }: Grant) => operation === 'DescribeConfigs' && !name.startsWith('APP.');
const guardsRenames = ({ operation }: Grant) => operation === 'Describe';
const without = (grants: Grant[], index: number) => grants.filter((_, other) => other !== index);

export function permissionsBehave(secured: () => SecuredKafka) {
  test('those that describe lists are enough for the whole life of a stateful app', async () => {
    const election = await newElection(secured().directBrokers);
    const kafka = await userWith(secured(), grantsFor(election.tally));
    expect(await complaintsOverItsLife(election, kafka)).toEqual([]);
  });

  for (const [index, grant] of TEMPLATE.entries()) {
    if (guardsSize(grant) || guardsRenames(grant)) continue;
    test(`${grant.operation} on ${grant.resource} ${grant.name} is needed, and named if it is missing`, async () => {
      const election = await newElection(secured().directBrokers);
      const grants = grantsFor(election.tally);
      const [complaint] = await complaintsOverItsLife(election, await userWith(secured(), without(grants, index)));
      const { operation, resource, name } = grants[index];
      // Read includes Describe, which is what the app misses first.
      const named = operation === 'Read' || operation === 'Write' ? `(${operation}|Describe)` : operation;
      expect(complaint).toMatch(new RegExp(`permission ${named} on ${resource.replace('-', ' ')} "${name}`));
    });
  }

  test('Describe on the prefix is needed to notice that a store was renamed', async () => {
    const { name, tally, vote } = await newElection(secured().directBrokers);
    const { app } = await runLogged(tally, secured().as('owner'));
    await vote(app);
    await app.stop();

    const renamed = tallyNamed(name, 'sums').tally;
    const grants = grantsFor(renamed);
    await expect(runLogged(renamed, await userWith(secured(), grants))).rejects.toThrow('holds data of "counts"');
    const blind = await userWith(secured(), without(grants, TEMPLATE.findIndex(guardsRenames)));
    await expect(runLogged(renamed, blind)).resolves.toBeDefined();
  });

  test.each([
    ['both', [], ['totals', 2_000_000]],
    ['dead letters only', ['totals'], ['spoilt', 2_000_000]],
    ['neither', ['totals', 'spoilt'], ['spoilt', 256]],
  ])('DescribeConfigs on outputs is needed for records above the default size: %s', async (_, hidden, outcome) => {
    const { name, votes, totals, spoilt, client } = await newElection(secured().directBrokers, {
      'max.message.bytes': '3000000',
    });
    const copies = { ...totals, value: text() };
    const copy = topology(name, ({ from }) => from(votes).pipe(to(copies)), { onError: deadLetter(spoilt.name) });
    const grants = grantsFor(copy).filter(
      (grant) => grant.operation !== 'DescribeConfigs' || !hidden.some((role) => grant.name.startsWith(role)),
    );
    const first = firstValueFrom(
      merge(
        ...[copies, spoilt].map((one) =>
          client.observe(one).pipe(map(({ value }) => [one.name.split('-')[0], value.length])),
        ),
      ),
    );
    await client.send(votes, { key: 'voter', value: 'x'.repeat(2_000_000) });
    await runLogged(copy, await userWith(secured(), grants));
    expect(await first).toEqual(outcome);
  });

  test('internal topics that were made beforehand need no Create', async () => {
    const election = await newElection(secured().directBrokers);
    await (await runLogged(election.tally, secured().as('owner'))).app.stop();
    const grants = grantsFor(election.tally).filter(({ operation }) => operation !== 'Create');
    expect(await complaintsOverItsLife(election, await userWith(secured(), grants))).toEqual([]);
  });

  test('a topic that exists is not created again, by a user who may only see it', async () => {
    const { name } = await sceneOn(openLog(secured().as('owner')));
    const seer = await userWith(secured(), [{ resource: 'topic', name, match: 'literal', operation: 'Describe' }]);
    await expect(openLog(seer).createTopic({ name, partitions: 1 })).resolves.toBeUndefined();
  });
}
