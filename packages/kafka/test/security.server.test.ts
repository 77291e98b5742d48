import { startKafka, type TestKafka } from '@rxactly/testing/servers';
import { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } from 'kafkajs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inspect } from 'node:util';
import { beforeAll, expect, test } from 'vitest';
import { type KafkaConfig, kafkaLog } from '../src';
import { joining, openAdmin, openLog, quiet, sceneOn } from './scene';

const SESSION_MS = 2000;
let kafka: TestKafka;
beforeAll(async () => {
  kafka = await startKafka({
    securityProtocol: 'SASL_PLAINTEXT',
    settings: {
      'listener.name.client.sasl.enabled.mechanisms': 'PLAIN',
      'listener.name.client.plain.sasl.jaas.config':
        'org.apache.kafka.common.security.plain.PlainLoginModule required user_owner="owner-secret" user_guest="guest-secret";',
      'listener.name.client.plain.connections.max.reauth.ms': SESSION_MS,
      'authorizer.class.name': 'org.apache.kafka.metadata.authorizer.StandardAuthorizer',
      'super.users': 'User:ANONYMOUS;User:owner',
    },
  });
  return () => kafka.stop();
});

const as = (username: string, password = `${username}-secret`): KafkaConfig => ({
  brokers: kafka.brokers,
  sasl: Object.freeze({ mechanism: 'plain', username, password }),
  reauthenticationThreshold: SESSION_MS / 2,
});

test('logs in again before its session ends, and logs no password', async () => {
  const lines: string[] = [];
  const log = kafkaLog(as('owner'), { ...quiet, debug: (line) => lines.push(line) });
  const { producer, records, committed } = await sceneOn(log);
  const writer = await producer();
  await writer.produce(records(['before']));
  await sleep(SESSION_MS + 200);
  await writer.produce(records(['after']));
  await writer.end('commit');
  expect([await committed(), writer.isSpent]).toEqual([['before', 'after'], false]);
  await log.close();
  expect(lines.join()).toContain('SASL PLAIN');
  expect(lines.join()).not.toContain('secret');
});

test('a wrong password is denied, and not repeated in the error', async () => {
  const error = await openLog(as('owner', 'wrong-secret'))
    .connect()
    .catch((thrown: unknown) => thrown);
  expect(error).toMatchObject({ kind: 'denied', message: expect.stringContaining('refused the login') });
  expect(inspect(error, { depth: 9 })).not.toContain('wrong-secret');
});

test('a mechanism that the broker lacks is denied', async () => {
  const log = openLog({
    brokers: kafka.brokers,
    sasl: { mechanism: 'scram-sha-256', username: 'owner', password: 'x' },
  });
  await expect(log.connect()).rejects.toMatchObject({ kind: 'denied', message: expect.stringContaining('mechanism') });
});

test('a missing login is named as the likely cause', async () => {
  await expect(openLog({ brokers: kafka.brokers }).connect()).rejects.toThrow('set "sasl"');
});

test('a plug-in logs in, and is asked again after it fails or hangs', async () => {
  const token = Buffer.from('\0owner\0owner-secret');
  const request = { encode: async () => Buffer.concat([Buffer.of(0, 0, 0, token.length), token]) };
  const mishaps = [() => Promise.reject(new Error('the token service is down')), () => new Promise<void>(() => {})];
  const log = openLog({
    brokers: kafka.brokers,
    authenticationTimeout: 500,
    retry: { retries: 5 },
    sasl: {
      mechanism: 'PLAIN',
      authenticationProvider: ({ saslAuthenticate }) => ({
        authenticate: async () => void (await (mishaps.shift()?.() ?? saslAuthenticate({ request }))),
      }),
    },
  });
  expect(await log.connect()).toMatchObject({ brokers: 1 });
  expect(mishaps).toEqual([]);
});

test('each missing permission is named', async () => {
  const { name, first, topicId, records } = await sceneOn(openLog(as('owner')));
  const log = openLog(as('guest'));
  const lacks = (call: Promise<unknown>, permission: string) =>
    expect(call).rejects.toMatchObject({ kind: 'denied', message: expect.stringContaining(`${permission} "${name}`) });
  await lacks(log.describeTopics([name]), 'Describe on topic');
  await lacks(log.producer(name, 10_000), 'Write on transactional id');
  await lacks(log.group(name).join(joining()), 'Read on group');

  const grant = {
    resourceName: name,
    resourcePatternType: ResourcePatternTypes.PREFIXED,
    principal: 'User:guest',
    host: '*',
    permissionType: AclPermissionTypes.ALLOW,
  };
  const acl = [
    { ...grant, resourceType: AclResourceTypes.TRANSACTIONAL_ID, operation: AclOperationTypes.WRITE },
    { ...grant, resourceType: AclResourceTypes.TOPIC, operation: AclOperationTypes.DESCRIBE },
  ];
  await (await openAdmin(kafka.directBrokers)).createAcls({ acl });
  await expect.poll(() => log.describeTopics([name])).toHaveLength(1);
  await lacks(log.fetch({ ...first, topicId, offset: 0, wait: false }), 'Read on topic');
  await lacks((await log.producer(name, 10_000)).produce(records(['a'])), 'Write on topic');
  await lacks(log.topicConfig(name), 'DescribeConfigs on topic');
  await lacks(log.deleteRecords([{ ...first, offset: 1 }]), 'Delete on topic');
  await lacks(log.createTopic({ name: `${name}-new`, partitions: 1 }), 'Create on topic');
  await expect(log.createTopic({ name, partitions: 1 })).resolves.toBeUndefined();
});
