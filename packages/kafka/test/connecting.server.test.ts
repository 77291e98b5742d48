import { freePort, sharedBrokers } from '@rxactly/testing/servers';
import { logLevel } from 'kafkajs';
import { createHook } from 'node:async_hooks';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Server, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { createServer as createTlsServer } from 'node:tls';
import { expect, onTestFinished, test } from 'vitest';
import { type KafkaConfig, kafkaLog } from '../src';
import { joining, openLog, quiet, sceneOn, soleMember } from './scene';

const brokers = sharedBrokers();

async function listen(server: Server) {
  server.on('connection', (socket: Socket) => socket.on('error', () => {}));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return [`127.0.0.1:${(server.address() as AddressInfo).port}`];
}

const answering = (reply: (request: Buffer) => Buffer | string) =>
  listen(createServer((socket) => socket.on('data', (request) => socket.write(reply(request)))));

test('names every broker that cannot be reached', async () => {
  const dead = [`127.0.0.1:${await freePort()}`, `127.0.0.1:${await freePort()}`];
  await expect(openLog({ brokers: dead }).connect()).rejects.toMatchObject({
    kind: 'unavailable',
    message: expect.stringMatching(`${dead[0]}.*ECONNREFUSED.*${dead[1]}`),
  });
});

test('needs only one of the brokers that a function gives', async () => {
  const log = openLog({ brokers: async () => [`127.0.0.1:${await freePort()}`, ...brokers] });
  expect(await log.connect()).toEqual({ id: expect.stringMatching(/./), brokers: 1 });
});

test('gives up on a server that stays silent', async () => {
  const silent = await listen(createServer((socket) => socket.resume()));
  await expect(openLog({ brokers: silent, connectionTimeout: 100 }).connect()).rejects.toThrow(
    'no answer within 100 ms',
  );
});

test('tells a web server from a broker', async () => {
  const web = await answering(() => 'HTTP/1.1 400 Bad Request\r\n\r\n');
  await expect(openLog({ brokers: web }).connect()).rejects.toThrow('Check the port and the "ssl" setting');
});

test('refuses a broker from before Kafka 2.8', async () => {
  // It speaks Metadata up to version 9, as Kafka 2.7 does.
  const versions = (id: string) => `00000016 ${id} 0000 00000002 0003 0000 0009 0012 0000 0003`.replaceAll(' ', '');
  const old = await answering((request) => Buffer.from(versions(request.toString('hex', 8, 12)), 'hex'));
  await expect(openLog({ brokers: old }).connect()).rejects.toMatchObject({
    kind: 'unusable',
    message: expect.stringMatching(/version 10 of Metadata.*Kafka 2\.8 or later/),
  });
});

test('speaks TLS with the options that it is given', async () => {
  const psk = Buffer.alloc(32, 7);
  const tls = { ciphers: 'PSK-AES128-GCM-SHA256', maxVersion: 'TLSv1.2' } as const;
  const [host, port] = brokers[0].split(':');
  const front = await listen(
    createTlsServer(
      { ...tls, pskCallback: () => psk },
      (client) =>
        void client
          .on('error', () => {})
          .pipe(connect(Number(port), host))
          .pipe(client),
    ),
  );
  const ssl = { ...tls, pskCallback: () => ({ psk, identity: 'test' }), checkServerIdentity: () => undefined };
  expect(await openLog({ brokers: front, ssl }).connect()).toMatchObject({ brokers: 1 });
  await expect(openLog({ brokers: front }).connect()).rejects.toMatchObject({ kind: 'unavailable' });
});

test('uses the given sockets and client id, and on closing rejects all calls and ends every socket', async () => {
  const sockets: Socket[] = [];
  const socketFactory: KafkaConfig['socketFactory'] = ({ host, port, onConnect }) =>
    sockets[sockets.push(connect(port, host, onConnect)) - 1];
  const { log, name, first, topicId, producer, records, committed } = await sceneOn(
    openLog({ brokers, socketFactory, clientId: 'till' }),
  );
  const writer = await producer();
  await Promise.all([writer.produce(records(['x'.repeat(500_000)])), writer.end('commit')]);
  expect(await committed()).toEqual(['x'.repeat(500_000)]);
  expect((await soleMember(log, name)).memberId).toMatch(/^till-/);

  const pending = [log.fetch({ ...first, topicId, offset: 2, wait: true }), log.group(name).join(joining())];
  await sleep(100);
  const calls = Promise.allSettled([...pending, ...Array.from({ length: 20 }, () => log.describeTopics([name]))]);
  await log.close();
  expect(await calls).toMatchObject(Array(22).fill({ reason: { kind: 'closed' } }));
  expect(sockets.map((socket) => socket.destroyed)).toEqual(Array(Math.max(sockets.length, 1)).fill(true));
});

test('sets no timers while it has nothing to do', async () => {
  await openLog({ brokers }).connect();
  let timers = 0;
  const idle = sleep(200);
  const hook = createHook({
    init: (_, type) => void (type === 'Timeout' && new Error().stack?.includes('kafkajs') && timers++),
  }).enable();
  await idle;
  hook.disable();
  expect(timers).toBe(0);
});

test("sends kafkajs's logs to the logger's debug, unless the config has its own", async () => {
  const lines: string[] = [];
  const logger = { ...quiet, debug: (line: string) => lines.push(line) };
  const logCreator: KafkaConfig['logCreator'] = () => (entry) => lines.push(`own: ${entry.log.message}`);
  for (const log of [
    kafkaLog({ brokers }, logger),
    kafkaLog({ brokers, logLevel: logLevel.DEBUG, logCreator }, logger),
  ]) {
    await log.connect();
    await log.close();
  }
  expect(lines).toEqual([`kafkajs: Connecting (${brokers[0]})`, 'own: Connecting']);
});
