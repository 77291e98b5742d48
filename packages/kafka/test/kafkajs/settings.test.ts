import { ConfigError } from '@rxactly/core/errors';
import { expect, test } from 'vitest';
import { type KafkaConfig, kafkaLog } from '../../src';
import { seedsOf, settingsOf } from '../../src/kafkajs/settings';

const brokers = ['broker.invalid:9092'];
const socketFactory = () => expect.unreachable('a bad config opens no socket');

test.each([
  [{}, 'kafka.brokers must list'],
  [{ brokers: [] }, 'kafka.brokers must list'],
  [{ brokers: 'a:1' }, 'kafka.brokers must list'],
  [{ brokers: () => [] }, 'kafka.brokers must list'],
  [{ brokers: [undefined] }, 'kafka.brokers[0] must be one host and port'],
  [{ brokers: ['a:1', 'b'] }, 'kafka.brokers[1] must be one host and port'],
  [{ brokers: ['a:1,b:2'] }, 'no commas'],
  [{ brokers: ['a:70000'] }, 'kafka.brokers[0]'],
  [{ brokers: ['kafka://ann:secret@a:1'] }, 'no scheme'],
  [{ brokers, requestTimeout: '5s' }, 'kafka.requestTimeout'],
  [{ brokers, retry: { retries: -1 } }, 'kafka.retry.retries'],
  [{ brokers, sasl: { mechanism: 'plane', password: 'secret' } }, 'one of plain, scram-sha-256'],
  [{ brokers, sasl: { mechanism: 'plain', username: 'ann' } }, 'kafka.sasl.password is missing'],
  [{ brokers, ssl: { ca: ['/etc/kafka/ca.pem'] } }, 'kafka.ssl.ca must hold certificates'],
  [{ brokers, ssl: { key: 'secret.key' } }, 'PEM text, not a path'],
])('connecting with %j says: %s', async (config, advice) => {
  const error = await kafkaLog({ ...config, socketFactory } as KafkaConfig, console)
    .connect()
    .catch((thrown: unknown) => thrown);
  expect(error).toBeInstanceOf(ConfigError);
  expect(String(error)).toContain(advice);
  expect(String(error)).not.toContain('secret');
});

test('takes names, IPv6 addresses and the spaces left by splitting a list', async () => {
  expect(await seedsOf(settingsOf({ brokers: async () => ['kafka_1:9092', ' [::1]:9093 '] }, console))).toEqual([
    { host: 'kafka_1', port: 9092 },
    { host: '::1', port: 9093 },
  ]);
});
