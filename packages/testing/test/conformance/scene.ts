import { randomUUID } from 'node:crypto';
import type { JoinRequest, Log, LogErrorKind, LogGroup, Membership, TopicSpec } from '@rxactly/core/log/index';
import { batchesOf, rawRecordsOf } from '@rxactly/core/records/raw-record';
import { expect, type TestContext, vi } from 'vitest';

export interface Cluster {
  client(): Log;
  deleteTopic(name: string): unknown;
  addPartitions(name: string, total: number): unknown;
}

/** Recent, since Kafka would roll and then delete a segment of old records. */
export const TIME = Date.now();
export const unique = (prefix: string) => `${prefix}-${randomUUID()}`;
export const pause = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
export const eventually = <T>(check: () => Promise<T>) => vi.waitFor(check, { timeout: 20_000, interval: 20 });

// `expect(...).rejects` would tie a failure to whichever concurrent test began last.
export const errorOf = (call: Promise<unknown>) =>
  call.then(
    () => expect.unreachable('The call was not refused.'),
    (error) => error,
  );

export async function refused(call: Promise<unknown>, kind: LogErrorKind) {
  const error = await errorOf(call);
  expect(error.kind, error.message).toBe(kind);
}

export async function staysPending(call: Promise<unknown>, ms = 300) {
  const outcome = call.then(
    () => 'resolved',
    (error) => error,
  );
  expect(await Promise.race([outcome, pause(ms).then(() => 'pending')])).toBe('pending');
}

/** A fresh topic and group, and short ways to use them. */
export async function scene(cluster: Cluster, context: TestContext, spec: Partial<TopicSpec> = {}) {
  async function connect() {
    const client = cluster.client();
    context.onTestFinished(() => client.close());
    await client.connect();
    return client;
  }
  const log = await connect();
  const topic = unique('topic');
  const groupId = unique('group');
  await log.createTopic({ name: topic, partitions: 2, ...spec });
  const [{ id: topicId }] = await log.describeTopics([topic]);
  const at = (partition = 0) => ({ topic, partition });

  const batches = (values: string[], partition = 0, timestamp = TIME) =>
    batchesOf(
      at(partition),
      values.map((value) => ({ key: Buffer.from(value.slice(0, 8)), value: Buffer.from(value), timestamp })),
    );
  const producer = (id = unique('producer'), timeoutMs = 60_000) => log.producer(id, timeoutMs);
  const fetch = (offset: number, more = {}) => log.fetch({ ...at(), topicId, offset, wait: false, ...more });
  const offsets = (offset: number, partition = 0) => [{ ...at(partition), offset, leaderEpoch: -1, metadata: '' }];

  /** Markers are written after a transaction's end is answered. */
  const stableAt = (offset: number, partition = 0) =>
    eventually(async () => expect(await log.offsets([at(partition)], 'stable')).toEqual([offset]));

  async function commit(values: string[], timestamp = TIME) {
    const writer = await producer();
    const [baseOffset] = await writer.produce(batches(values, 0, timestamp));
    await writer.end('commit');
    await stableAt(baseOffset + values.length + 1);
  }

  async function read(offset = 0, partition = 0) {
    const found: string[] = [];
    for (;;) {
      const chunk = await fetch(offset, { partition });
      found.push(...rawRecordsOf(chunk, offset).map((record) => `${record.offset}:${record.value}`));
      if (chunk.nextOffset >= chunk.stableOffset) return found;
      offset = chunk.nextOffset;
    }
  }

  /** With a client of its own, as in another process. */
  const member = async (settings: Partial<JoinRequest> = {}) =>
    new Member((await connect()).group(groupId), topic, settings);

  /** In a stable group. The first is the leader. */
  async function members(...settings: Partial<JoinRequest>[]) {
    const all: Member[] = [];
    for (const each of settings) {
      const newcomer = await member(each);
      const joining = newcomer.join();
      for (const present of all) await present.noticeRebalance();
      await Promise.all([joining, ...all.map((present) => present.join())]);
      all.push(newcomer);
      await Promise.all(all.map((present) => present.sync(present === all[0] ? all : undefined)));
    }
    return all;
  }

  const group = log.group(groupId);
  const committed = async () => (await group.committedOffsets([at()]))[0]?.offset;
  const topics = { topic, topicId, at, batches, producer, fetch, stableAt, commit, read };
  return { log, connect, ...topics, groupId, group, offsets, committed, member, members };
}

export class Member {
  membership: Membership = { memberId: '', generation: -1 };

  constructor(
    readonly group: LogGroup,
    private readonly topic: string,
    private readonly settings: Partial<JoinRequest>,
  ) {}

  async join(note = '') {
    const joined = await this.group.join({
      memberId: this.membership.memberId,
      sessionTimeoutMs: 60_000,
      rebalanceTimeoutMs: 60_000,
      subscription: { topics: [this.topic], owned: [{ topic: this.topic, partition: 1 }], userData: Buffer.from(note) },
      ...this.settings,
    });
    this.membership = joined.membership;
    return joined;
  }

  /** The leader gives each member the partition with its index. */
  sync(all?: Member[]) {
    const shares = all?.map(({ membership }, partition) => {
      const share = { partitions: [{ topic: this.topic, partition }], userData: Buffer.from(`share ${partition}`) };
      return [membership.memberId, share] as const;
    });
    return this.group.sync(this.membership, shares && new Map(shares));
  }

  heartbeat() {
    return this.group.heartbeat(this.membership);
  }

  noticeRebalance() {
    return eventually(() => refused(this.heartbeat(), 'rebalancing'));
  }
}
