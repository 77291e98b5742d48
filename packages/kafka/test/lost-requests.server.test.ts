import { ApiKey, startKafka, type TestKafka } from '@rxactly/testing/servers';
import { setTimeout as sleep } from 'node:timers/promises';
import { afterEach, beforeAll, describe, expect, test } from 'vitest';
import { gate, joining, openLog, sceneOn, soleMember } from './scene';

let kafka: TestKafka;
beforeAll(async () => {
  kafka = await startKafka({ proxied: true });
  return () => kafka.stop();
});
afterEach(() => kafka.proxy.reset());

const scene = () => sceneOn(openLog({ brokers: kafka.brokers }));
const CUTS = ['drop-request', 'lose-reply'] as const;

/** Cuts off the next such request. The result hands it to the broker. */
function holdBack(apiKey: number) {
  const { opened, open } = gate();
  const { settled } = kafka.proxy.cutNext(apiKey, { deliverAfter: opened });
  return () => (open(), settled);
}

describe.each(CUTS)('%s', (cut) => {
  test.each(['AddPartitionsToTxn', 'AddOffsetsToTxn', 'Produce', 'EndTxn'] as const)(
    'on %s, the transaction commits once and no other follows in that epoch',
    async (api) => {
      const { log, name, first, producer, records, offsets, committed } = await scene();
      const [writer, member] = [await producer(), await soleMember(log, name)];
      kafka.proxy.cutNext(ApiKey[api], cut);
      const [bases] = await Promise.all([
        writer.produce([...records(['a', 'b']), ...records(['c'])]),
        writer.sendOffsets(name, member, offsets(3)),
      ]);
      await writer.end('commit');
      expect(bases).toEqual([0, 2]);
      expect(writer.isSpent).toBe(true);
      await expect(writer.produce(records(['d']))).rejects.toMatchObject({ kind: 'fenced' });
      expect(await committed()).toEqual(['a', 'b', 'c']);
      expect(await log.group(name).committedOffsets([first])).toEqual(offsets(3));
    },
  );

  test('on TxnOffsetCommit, nothing commits', async () => {
    const { log, name, first, producer, records, offsets, committed } = await scene();
    const [writer, member] = [await producer(), await soleMember(log, name)];
    kafka.proxy.cutNext(ApiKey.TxnOffsetCommit, cut);
    const calls = [writer.produce(records(['a'])), writer.sendOffsets(name, member, offsets(1)), writer.end('commit')];
    const failure = { reason: { kind: 'unavailable' } };
    expect(await Promise.allSettled(calls)).toMatchObject([{ value: [0] }, failure, failure]);
    await writer.end('abort');
    expect(await committed()).toEqual([]);
    expect(await log.group(name).committedOffsets([first])).toEqual([undefined]);
  });

  test.each([
    'Metadata',
    'FindCoordinator',
    'InitProducerId',
    'JoinGroup',
    'SyncGroup',
    'Heartbeat',
    'OffsetFetch',
    'ListOffsets',
    'Fetch',
    'LeaveGroup',
  ] as const)('on %s, the caller notices nothing', async (api) => {
    const { happened } = kafka.proxy.cutNext(ApiKey[api], cut);
    const { log, name, first, producer, records, offsets, committed } = await scene();
    const [writer, member, group] = [await producer(), await soleMember(log, name), log.group(name)];
    await Promise.all([
      writer.produce(records(['a'])),
      writer.sendOffsets(name, member, offsets(1)),
      writer.end('commit'),
    ]);
    await group.heartbeat(member);
    expect([await committed(), await group.committedOffsets([first]), writer.isSpent]).toEqual([
      ['a'],
      offsets(1),
      false,
    ]);
    await group.leave(member);
    await happened;
  });
});

test.each(['commit', 'abort'] as const)('a late copy of a %s does not end the next transaction', async (outcome) => {
  const { producer, records, committed } = await scene();
  let writer = await producer();
  await writer.produce(records(['first']));
  const deliver = holdBack(ApiKey.EndTxn);
  await writer.end(outcome);
  if (writer.isSpent) writer = await producer();
  await writer.produce(records(['second']));
  await deliver();
  await writer.end(outcome === 'commit' ? 'abort' : 'commit');
  expect(await committed()).toEqual(outcome === 'commit' ? ['first'] : ['second']);
});

test('a late write neither joins the next transaction nor hangs one open', async () => {
  const { name, producer, records, committed } = await scene();
  const impatient = await openLog({ brokers: kafka.brokers, retry: { retries: 0 } }).producer(name, 60_000);
  const deliver = holdBack(ApiKey.Produce);
  await expect(impatient.produce(records(['late']))).rejects.toMatchObject({ kind: 'unavailable' });
  await impatient.end('abort');
  await deliver();
  const writer = await producer();
  await writer.produce(records(['next']));
  await writer.end('commit');
  expect(await committed()).toEqual(['next']);
});

test('late offsets neither join the next transaction nor stay pending', async () => {
  const { log, name, first, producer, records, offsets } = await scene();
  const [writer, member] = [await producer(), await soleMember(log, name)];
  const deliver = holdBack(ApiKey.TxnOffsetCommit);
  await expect(writer.sendOffsets(name, member, offsets(9))).rejects.toMatchObject({ kind: 'unavailable' });
  let next = await producer();
  // Before Kafka 4.0, that membership has to end too.
  await next.sendOffsets(name, member, offsets(1)).catch(async (error: unknown) => {
    expect(error).toMatchObject({ kind: 'unknown-member' });
    next = await producer();
    await next.sendOffsets(name, await soleMember(log, name), offsets(1));
  });
  await next.produce(records(['a']));
  await deliver();
  await next.end('commit');
  expect(await log.group(name).committedOffsets([first])).toEqual(offsets(1));
});

test('a commit with no answer has an unknown outcome, and is never turned into an abort', async () => {
  const { name, records, committed } = await scene();
  const writer = await openLog({ brokers: kafka.brokers, retry: { retries: 0 } }).producer(name, 60_000);
  await writer.produce(records(['a']));
  const deliver = holdBack(ApiKey.EndTxn);
  await expect(writer.end('commit')).rejects.toMatchObject({ kind: 'outcome-unknown' });
  await expect(writer.end('abort')).rejects.toMatchObject({ kind: 'outcome-unknown' });
  await deliver();
  expect(await committed()).toEqual(['a']);
});

test('being fenced on a repeated commit does not prove that the first one failed', async () => {
  const { name, producer, records, committed } = await scene();
  const writer = await openLog({ brokers: kafka.brokers, retry: { initialRetryTime: 2000 } }).producer(name, 60_000);
  await writer.produce(records(['a']));
  const { settled } = kafka.proxy.cutNext(ApiKey.EndTxn, 'lose-reply');
  const ending = writer.end('commit').catch((error: unknown) => error);
  await settled;
  await producer();
  expect(await ending).toMatchObject({ kind: 'outcome-unknown', cause: { kind: 'fenced' } });
  expect(await committed()).toEqual(['a']);
});

test('a join that its own late copy has displaced still gets its answer', { timeout: 30_000 }, async () => {
  const { log, name } = await scene();
  const [one, other] = [log.group(name), log.group(name)];
  const leader = await soleMember(log, name);
  const rebalanceBegins = (member: typeof leader) =>
    expect.poll(() => other.heartbeat(member).catch((error) => error.kind)).toBe('rebalancing');
  const arriving = other.join(joining());
  await rebalanceBegins(leader);
  await one.join(joining(leader.memberId));
  const { membership: follower } = await arriving;

  const deliver = holdBack(ApiKey.JoinGroup);
  const rejoining = one.join({
    ...joining(leader.memberId),
    subscription: { topics: [name], owned: [], userData: Buffer.of(1) },
  });
  await rebalanceBegins(follower);
  void deliver();
  await sleep(300);
  await other.join(joining(follower.memberId));
  expect((await rejoining).membership).toEqual({ memberId: leader.memberId, generation: follower.generation + 1 });
});

test('a waiting fetch outlives the loss of every connection', async () => {
  const { log, first, topicId, producer, records } = await scene();
  const waiting = log.fetch({ ...first, topicId, offset: 0, wait: true, knownEndOffset: 2 });
  await sleep(50);
  kafka.proxy.cutAllConnections();
  const writer = await producer();
  await writer.produce(records(['a']));
  await writer.end('commit');
  expect((await waiting).batches).toMatchObject([{ baseOffset: 0, count: 1 }]);
});
