import { describe, expect, it } from 'vitest';
import { EmbeddedCluster, type Fault, type RequestKind } from '../../src/embedded';
import { batchesOf } from '../../src/records/raw-record';
import { VirtualClock } from '../../src/time/virtual-clock';

const at = { topic: 'out', partition: 0 };
const record = (value: string | null, key = 'k') => ({
  key: Buffer.from(key),
  value: value === null ? null : Buffer.from(value),
  timestamp: 0,
});

async function setUp() {
  const clock = new VirtualClock(0);
  const cluster = new EmbeddedCluster({ clock });
  cluster.createTopic({ name: 'out', partitions: 2 });
  const process = clock.child();
  const log = cluster.client({ clock: process });
  const newEpoch = () => clock.run(log.producer('id', 60_000));
  const producer = await newEpoch();
  return {
    ...{ clock, cluster, process, log, producer, newEpoch },
    send: (value: string, writer = producer) => clock.run(writer.produce(batchesOf(at, [record(value)]))),
    end: (outcome: 'commit' | 'abort', writer = producer) => clock.run(writer.end(outcome)),
    read: (partition = 0) => cluster.read({ ...at, partition }).map(({ offset, value }) => `${offset}:${value}`),
    spoil(kind: RequestKind, fault: Fault, times = 1) {
      cluster.setFaults({ request: (request) => (request.kind === kind && times-- > 0 ? fault : undefined) });
    },
  };
}

describe('the embedded log under faults', () => {
  it.each([{ request: 'lost' }, { reply: 'lost' }] as const)('writes a batch once with %o', async (fault) => {
    const { producer, send, end, read, spoil } = await setUp();
    spoil('Produce', fault);
    expect(await send('a')).toEqual([0]);
    await end('commit');
    expect([read(), producer.isSpent]).toEqual([['0:a'], true]);
  });

  it('waits out a slow request, and is none the worse', async () => {
    const { clock, producer, send, spoil } = await setUp();
    spoil('Produce', { request: 300, reply: 200 });
    await send('a');
    expect([clock.now(), producer.isSpent]).toEqual([500, false]);
  });

  it('lets a late commit end the next transaction of the same epoch', async () => {
    const { clock, send, end, read, spoil } = await setUp();
    await send('a');
    spoil('EndTxn', { request: 1000, timeoutMs: 0 });
    await end('commit');
    await send('half');
    await clock.advance(1000);
    expect(read()).toEqual(['0:a', '2:half']);
  });

  it('stops a late commit with a new epoch', async () => {
    const { clock, newEpoch, send, end, read, spoil } = await setUp();
    await send('a');
    spoil('EndTxn', { request: 1000, timeoutMs: 0 });
    await end('commit');
    await send('half', await newEpoch());
    await clock.advance(1000);
    expect(read()).toEqual(['0:a']);
  });

  it('holds a request until a promise resolves', async () => {
    const { clock, producer, send, read, spoil } = await setUp();
    let release!: (value?: unknown) => void;
    await send('a');
    spoil('EndTxn', { request: new Promise((resolve) => (release = resolve)) });
    const ending = producer.end('commit');
    await clock.advance(100);
    expect(read()).toEqual([]);
    release();
    await clock.run(ending);
    expect(read()).toEqual(['0:a']);
  });

  it('says that the outcome is unknown if a commit is never answered', async () => {
    const { send, end, read, spoil } = await setUp();
    await send('a');
    spoil('EndTxn', { reply: 'lost' }, Infinity);
    await expect(end('commit')).rejects.toMatchObject({ kind: 'outcome-unknown' });
    expect(read()).toEqual(['0:a']);
  });

  it('gives up on other requests as unavailable', async () => {
    const { send, spoil } = await setUp();
    spoil('Produce', { request: 'lost' }, Infinity);
    await expect(send('a')).rejects.toMatchObject({ kind: 'unavailable' });
  });

  it('brings markers to partitions at different times', async () => {
    const { clock, cluster, producer, end, read } = await setUp();
    cluster.setFaults({ markerDelayMs: ({ partition }) => partition * 100 });
    await clock.run(producer.produce([0, 1].flatMap((partition) => batchesOf({ ...at, partition }, [record('a')]))));
    await end('commit');
    expect([read(0), read(1)]).toEqual([['0:a'], []]);
    await clock.advance(100);
    expect(read(1)).toEqual(['0:a']);
  });

  it('carries out what a client sent before it was cut off, and never answers it', async () => {
    const { clock, log, producer, send, read } = await setUp();
    await send('a');
    const ending = producer.end('commit');
    log.cut();
    await expect(clock.run(ending, '1h')).rejects.toThrow('still pending');
    expect(read()).toEqual(['0:a']);
  });

  it('holds the replies to a paused client', async () => {
    const { clock, process, log } = await setUp();
    const connecting = log.connect();
    process.pause();
    clock.after(700, () => process.resume());
    await clock.run(connecting);
    expect(clock.now()).toBe(700);
  });
});

describe('the embedded log’s housekeeping', () => {
  it('compacts to the last committed record of each key, with gaps, and spares an open transaction', async () => {
    const { cluster, send, end, read } = await setUp();
    cluster.append(at, [record('1', 'a'), record('2', 'b'), record('3', 'k'), record('4', 'a'), record(null, 'b')]);
    await send('aborted');
    await end('abort');
    await send('open');
    cluster.compact('out');
    expect(read()).toEqual(['2:3', '3:4', '4:null']);
    cluster.compact('out', { dropTombstones: true });
    await end('commit');
    expect(read()).toEqual(['2:3', '3:4', '7:open']);
  });

  it('fences a producer whose id expired', async () => {
    const { cluster, newEpoch, send } = await setUp();
    cluster.expireTransactionalIds();
    await expect(send('a')).rejects.toMatchObject({ kind: 'fenced', code: 49 });
    expect(await send('a', await newEpoch())).toEqual([0]);
  });

  it('expires the offsets of a group', async () => {
    const { clock, cluster, log, producer, end } = await setUp();
    const subscription = { topics: ['out'], owned: [], userData: Buffer.alloc(0) };
    const request = { memberId: '', sessionTimeoutMs: 100, rebalanceTimeoutMs: 100, subscription };
    const { membership } = await clock.run(log.group('app').join(request));
    await clock.run(producer.sendOffsets('app', membership, [{ ...at, offset: 4, leaderEpoch: -1, metadata: '' }]));
    await end('commit');
    expect(cluster.committedOffsets('app', [at])).toMatchObject([{ offset: 4 }]);
    cluster.expireOffsets('app');
    expect(cluster.committedOffsets('app', [at])).toEqual([undefined]);
  });
});
