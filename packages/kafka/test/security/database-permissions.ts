import { startPostgres } from '@rxactly/testing/servers';
import { Pool } from 'pg';
import { count, deadLetter, join, text, topic, topology } from 'rxactly';
import { postgres } from 'rxactly/postgres';
import { beforeAll, expect, test } from 'vitest';
import { openLog } from '../scene';
import { grantsFor, userWith } from './grants';
import type { SecuredKafka } from './secured-kafka';
import { complaintsOverItsLife, newElection } from './whole-app';

export function databasePermissionsBehave(secured: () => SecuredKafka) {
  let pool: Pool;
  beforeAll(async () => {
    const server = await startPostgres();
    pool = new Pool({ connectionString: server.url }).on('error', () => {});
    return () => pool.end().finally(() => server.stop());
  });

  /** Its totals reach their topic through a sink and an outbox. */
  async function electionByDatabase() {
    const election = await newElection(secured().directBrokers);
    const { name, votes, totals, spoilt, client } = election;
    const choices = topic(`choices-${name}`, { key: text(), value: text() });
    await openLog(secured().as('owner')).createTopic({ name: choices.name, partitions: 1 });
    await client.send(choices, { key: 'yes', value: 'In favour' });
    const db = postgres(pool);
    const outbox = db.outbox({ name, topics: [totals], pollInterval: 10 });
    const tally = topology(
      name,
      ({ from, globalTable, publish }) => {
        from(new RegExp(`^${votes.name}`), { key: votes.key, value: votes.value }).pipe(
          join(globalTable(choices), (_, label) => label, { on: (choice) => choice }),
          count({ name: 'counts' }),
          db.sink({ name: 'announce' }, async (records, tx) => {
            for (const { key, value } of records) await outbox.add(tx, totals, { key, value });
          }),
        );
        publish(outbox);
      },
      { onError: deadLetter(spoilt.name) },
    );
    return { ...election, tally };
  }

  test('those that describe lists are enough', async () => {
    const election = await electionByDatabase();
    expect(await complaintsOverItsLife(election, await userWith(secured(), grantsFor(election.tally)))).toEqual([]);
  });

  test.each([
    ['Read', 'choices-'],
    ['Read', '.outbox'],
    ['Create', '.outbox'],
    ['DescribeConfigs', '.outbox'],
  ])('%s on the topic with "%s" in its name is needed', async (operation, part) => {
    const election = await electionByDatabase();
    const grants = grantsFor(election.tally);
    const withheld = grants.find((grant) => grant.operation === operation && grant.name.includes(part))!;
    const kafka = await userWith(
      secured(),
      grants.filter((grant) => grant !== withheld),
    );
    expect((await complaintsOverItsLife(election, kafka))[0]).toContain(`on topic "${withheld.name}"`);
  });
}
