import { defaultLogger } from '@rxactly/core/logger';
import type { Description } from '@rxactly/core/topology/description';
import { kafkaLog } from '@rxactly/kafka';
import {
  AclOperationTypes,
  AclPermissionTypes,
  AclResourceTypes,
  Kafka,
  logLevel,
  ResourcePatternTypes,
} from 'kafkajs';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type SecuredKafka, startSecuredKafka } from '../../kafka/test/security/secured-kafka';
import { lines, useProject } from './project';
import { until } from './stage';

const project = useProject();
let kafka: SecuredKafka;

beforeAll(async () => {
  kafka = await startSecuredKafka();
  const log = kafkaLog({ brokers: kafka.directBrokers, connectionTimeout: 10_000 }, defaultLogger);
  await Promise.all(['shop-in', 'shop-out'].map((name) => log.createTopic({ name, partitions: 1 })));
  await log.close();
});
afterAll(() => kafka?.stop());

const as = (user: string, password = `${user}-secret`) => ({
  RXACTLY_BROKERS: kafka.brokers.join(),
  RXACTLY_SASL_MECHANISM: 'plain',
  RXACTLY_SASL_USERNAME: user,
  RXACTLY_SASL_PASSWORD: password,
  RXACTLY_STATE_DIR: `${project.folder}/state`,
});

/** Grants what `describe` prints, less what `isLeftOut` picks. */
async function grant(user: string, isLeftOut: (name: string, operation: string) => boolean) {
  const { acls }: Description = (await project.ok('describe shop.mjs --json')).json[0].topologies[0];
  const constant = (name: string) => name.replace(/(?<=[a-z])(?=[A-Z])|-/g, '_').toUpperCase();
  const acl = acls.flatMap(({ resource, name, match, operations }) =>
    operations
      .filter((operation) => !isLeftOut(name, operation))
      .map((operation) => ({
        resourceType: AclResourceTypes[constant(resource) as 'TOPIC'],
        resourceName: name,
        resourcePatternType: ResourcePatternTypes[constant(match) as 'LITERAL'],
        principal: `User:${user}`,
        host: '*',
        operation: AclOperationTypes[constant(operation) as 'READ'],
        permissionType: AclPermissionTypes.ALLOW,
      })),
  );
  const admin = new Kafka({
    brokers: kafka.directBrokers,
    logLevel: logLevel.NOTHING,
    connectionTimeout: 10_000,
  }).admin();
  await admin.connect();
  await admin.createAcls({ acl }).finally(() => admin.disconnect());
}

async function problemsOf(user: string) {
  const { json } = await project.rxactly('doctor shop.mjs --json --ignore replication,min-insync', { env: as(user) });
  return json[0].findings.filter(({ level }: any) => level !== 'note').map(({ message }: any) => message);
}

describe('on a broker with access control', () => {
  it('doctor names each permission that is missing', async () => {
    const missing = ['shop-out Write', 'shop Read', 'shop. Write', 'shop.starts Create'];
    await grant('guest1', (name, operation) => missing.includes(`${name} ${operation}`));
    await until(
      async () =>
        expect(await problemsOf('guest1')).toEqual([
          expect.stringMatching(/^This user lacks Write on these topics: "shop-out"/),
          expect.stringMatching(/^This user lacks Create on these topics: "shop.starts"/),
          'This user lacks Read on group "shop".',
          'This user lacks Write on the transactional ids that begin with "shop.".',
        ]),
      10_000,
    );
  });

  it("the app's own ACLs do for run, doctor and lag, and reset checks for more before it changes anything", async () => {
    await grant('guest2', () => false);
    await until(async () => expect(await problemsOf('guest2')).toEqual([]), 10_000);
    const env = as('guest2');
    await project.ok('send shop.mjs shop-in', { env: as('owner'), input: lines({ key: 'a', value: 1 }) });
    const { seen, stop } = project.start('run shop.mjs --log-level debug', { env });
    await until(async () =>
      expect((await project.ok('lag shop.mjs', { env })).out).toMatch(/1 member, and is up to date/),
    );
    await stop();
    expect(seen.out + seen.err).not.toContain('secret');
    const { code, err } = await project.rxactly('reset shop.mjs --to start --yes', { env });
    expect([code, err]).toEqual([
      1,
      expect.stringMatching(/lacks the permission Delete on .*changelog". Nothing was changed/),
    ]);
  });

  it('connects with a client certificate from files, and does not show a wrong password', async () => {
    const { ca, owner } = kafka.certificates;
    await Promise.all(
      Object.entries({ ca, ...owner }).map(([name, pem]) => project.write(`${name}.pem`, pem as string)),
    );
    const brokers = kafka.on('MUTUAL').brokers as string[];
    await project.ok(`lag shop.mjs -b ${brokers.join()} --ssl-ca ca.pem --ssl-cert cert.pem --ssl-key key.pem`);
    const { code, out, err } = await project.rxactly('lag shop.mjs', { env: as('owner', 'wrong-secret') });
    expect([code, out + err]).toEqual([1, expect.stringMatching(/^error: (?![^]*secret)/)]);
  });
});
