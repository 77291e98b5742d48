import { sharedBrokers } from '@rxactly/testing/servers';
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import type { KafkaConfig } from '../src';
import { FrameSplitter } from '../src/protocol/frame-splitter';
import { ApiVersions, FetchByName, OffsetFetch, TxnOffsetCommit } from '../src/protocol/messages';
import { classicBytes, decode, encode } from '../src/protocol/schema';
import { openAdmin, openLog, sceneOn, soleMember } from './scene';

const brokers = sharedBrokers();
const [host, port] = brokers[0].split(':');

/** A log to which the broker offers only the versions of Fetch and TxnOffsetCommit that Kafka 2.8 has. */
async function olderScene() {
  const keys: number[] = [];
  const cuts = new Set<number>();
  const front = createServer({ noDelay: true }, (client) => {
    const broker = connect({ host, port: Number(port), noDelay: true });
    let isFirst = true;
    const requests = new FrameSplitter((frame) => keys.push(frame.readInt16BE(0)));
    const replies = new FrameSplitter((frame) => {
      if (cuts.delete(keys.at(-1)!)) return void client.end();
      if (isFirst) {
        const { code, apis } = decode(ApiVersions.response, frame.subarray(4));
        const capped = apis.map((api) => ({
          ...api,
          max: [FetchByName, TxnOffsetCommit].find(({ key }) => key === api.key)?.version ?? api.max,
        }));
        encode(ApiVersions.response, { code, apis: capped }).copy(frame, 4);
      }
      isFirst = false;
      client.write(encode(classicBytes, frame));
    });
    client
      .on('data', (chunk) => requests.push(chunk))
      .on('error', () => broker.destroy())
      .pipe(broker);
    broker.on('data', (chunk) => replies.push(chunk)).on('error', () => client.destroy());
  });
  await once(front.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void front.close());
  const socketFactory: KafkaConfig['socketFactory'] = ({ onConnect }) =>
    connect((front.address() as AddressInfo).port, '127.0.0.1', onConnect);
  return { keys, cuts, ...(await sceneOn(openLog({ brokers, socketFactory }))) };
}

test('a fetch by name never reads a topic that was created again', async () => {
  const { log, name, first, topicId, producer, records, committed } = await olderScene();
  const before = await producer();
  await before.produce(records(['old']));
  await before.end('commit');
  expect(await committed()).toEqual(['old']);

  const other = openLog({ brokers });
  await (await openAdmin(brokers)).deleteTopics({ topics: [name] });
  await expect.poll(() => other.describeTopics([name])).toEqual([]);
  const writer = await (await sceneOn(other, { name })).producer();
  await writer.produce(records(['new']));
  await writer.end('commit');
  await expect(log.fetch({ ...first, topicId, offset: 0, wait: true })).rejects.toMatchObject({
    kind: 'topic-changed',
  });
});

test('offsets wait until the coordinator shows those of the last transaction as settled', async () => {
  const { keys, log, name, first, producer, offsets } = await olderScene();
  const [writer, member] = [await producer(), await soleMember(log, name)];
  await writer.sendOffsets(name, member, offsets(1));
  await writer.end('commit');
  keys.length = 0;
  await writer.sendOffsets(name, member, offsets(2));
  expect(keys.slice(-2)).toEqual([OffsetFetch.key, TxnOffsetCommit.key]);
  await writer.end('abort');
  expect(await log.group(name).committedOffsets([first])).toEqual(offsets(1));
});

test('after offsets go unanswered, no epoch commits under that membership again', async () => {
  const { cuts, log, name, producer, offsets } = await olderScene();
  const member = await soleMember(log, name);
  cuts.add(TxnOffsetCommit.key);
  await expect((await producer()).sendOffsets(name, member, offsets(1))).rejects.toMatchObject({ kind: 'unavailable' });
  await expect((await producer()).sendOffsets(name, member, offsets(1))).rejects.toMatchObject({
    kind: 'unknown-member',
  });
  await expect((await producer()).sendOffsets(name, await soleMember(log, name), offsets(1))).resolves.toBeUndefined();
});
