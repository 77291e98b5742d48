import { startClient } from '@rxactly/core/app/client';
import { startApp } from '@rxactly/core/app/start-app';
import { EmbeddedCluster } from '@rxactly/core/embedded/index';
import { memoryDisk } from '@rxactly/core/state/memory-disk';
import { VirtualClock } from '@rxactly/core/time/virtual-clock';
import { connect, map, OutcomeUnknownError, run, to, topology } from 'rxactly';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { input, keyed, other, output, silent, upTo } from '../pipelines/fixtures';

const copying = topology('app', ({ from }) => from(input).pipe(to(output)));

function world() {
  const clock = new VirtualClock();
  const cluster = new EmbeddedCluster({ clock });
  for (const { name } of [input, output, other]) cluster.createTopic({ name, partitions: 1 });
  const platform = () => ({ log: cluster.client(), clock, id: 'id', openDisk: async () => memoryDisk() });
  return {
    clock,
    cluster,
    start: (described = copying, options = {}) =>
      clock.run(startApp(described, { logger: silent, ...options }, platform())),
    client: () => clock.run(startClient('service', 'id', platform(), silent)),
    values: ({ name }) => cluster.read({ topic: name, partition: 0 }).map(({ value }) => JSON.parse(String(value))),
  };
}

const failing = topology('app', ({ from }) =>
  from(input).pipe(
    map((value) => value.no.such),
    to(output),
  ),
);

describe('an app in a service', () => {
  it('shows a subscriber what a send causes right after subscribing, and completes it on stop', async () => {
    const { clock, start } = world();
    const app = await start();
    await clock.run(app.send(input, keyed('a', 'before')));
    await clock.advance('1s');
    const [latest, all] = [[], []];
    app.observe(output).subscribe({ next: ({ value }) => latest.push(value), complete: () => latest.push('end') });
    app.observe(output, { startAt: 'earliest' }).subscribe(({ value }) => all.push(value));
    await clock.run(app.send(input, keyed('a', 'after')));
    await clock.advance('1s');
    await clock.run(app.stop());
    expect([latest, all]).toEqual([
      ['after', 'end'],
      ['before', 'after'],
    ]);
  });

  it('goes through its states, and leaves the group when it stops', async () => {
    const { clock, cluster, start } = world();
    const app = await start();
    await clock.run(app.ready);
    const states = [];
    app.state$.subscribe((state) => states.push(state));
    await clock.run(Promise.all([app.stop(), app.stop(), app.done]));
    expect(states).toEqual(['running', 'stopping', 'stopped']);
    expect(cluster.describeGroup('app').members).toEqual([]);
    await expect(app.send(input, keyed('a', 1))).rejects.toThrow(/stopped/);
  });

  it('reports a failure through done, errors$ and the logger', async () => {
    const { clock, start } = world();
    const logger = { warn: vi.fn(), error: vi.fn() };
    const app = await start(failing, { logger });
    const errors = [];
    app.errors$.subscribe((error) => errors.push(error));
    await clock.run(app.send(input, keyed('a', 1)));
    await expect(clock.run(app.done)).rejects.toThrow(/Step "map"/);
    expect(errors).toMatchObject([{ name: 'RecordError', offset: 0 }]);
    expect(logger.error).toHaveBeenCalledExactlyOnceWith(expect.stringContaining('Step "map"'));
  });

  it('raises an unhandled rejection for a failure that nobody observes', async () => {
    const listeners = process.rawListeners('unhandledRejection');
    const unhandled = vi.fn();
    process.removeAllListeners('unhandledRejection').on('unhandledRejection', unhandled);
    onTestFinished(() => {
      process.removeAllListeners('unhandledRejection');
      for (const listener of listeners) process.on('unhandledRejection', listener);
    });
    const { clock, start } = world();
    const app = await start(failing);
    await clock.run(app.ready);
    await clock.run(app.send(input, keyed('a', 1)));
    await clock.advance('1s');
    await vi.waitFor(() => expect(unhandled).toHaveBeenCalledOnce());
  });

  it('names every missing topic at once', async () => {
    const { cluster, start } = world();
    cluster.deleteTopic('input');
    cluster.deleteTopic('output');
    await expect(start()).rejects.toThrow(/no topic "input", "output"/);
  });

  it.each([
    [{ brokers: ['localhost:9092'] }, /no option "brokers"/],
    [{}, /needs to know its cluster/],
    [{ kafka: { brokers: [] } }, /at least one broker/],
    [{ kafka: {}, sessionTimeout: '10 seconds' }, /sessionTimeout must be milliseconds or a duration/],
    [{ kafka: {}, startAt: 'beginning' }, /startAt must be/],
  ])('refuses the options %j before it connects', async (options, message) => {
    await expect(run(copying, options as never)).rejects.toThrow(message);
  });

  it('refuses to connect without a cluster', async () => {
    await expect(connect({} as never)).rejects.toThrow(/needs to know its cluster/);
  });
});

describe('a transaction from a request handler', () => {
  it('commits to several topics, or to none if the callback throws', async () => {
    const { clock, client, values } = world();
    const { transaction } = await client();
    const both = (value, then) =>
      transaction(async (tx) => {
        await tx.send(input, keyed('a', value));
        await tx.send(other, keyed('a', value));
        return then();
      });
    await expect(clock.run(both(1, () => Promise.reject(new Error('declined'))))).rejects.toThrow('declined');
    await expect(clock.run(both(2, () => 'done'))).resolves.toBe('done');
    expect([values(input), values(other)]).toEqual([[2], [2]]);
  });

  it('commits nothing if a send failed, even one that the callback ignored', async () => {
    const { clock, client, values } = world();
    const { transaction } = await client();
    const sending = transaction((tx) => {
      void tx.send(input, keyed('a', 1));
      void tx.send(input, keyed('a', NaN));
    });
    await expect(clock.run(sending)).rejects.toThrow(/NaN/);
    expect(values(input)).toEqual([]);
  });

  it('refuses a send after the callback has returned', async () => {
    const { clock, client } = world();
    const leaked = await clock.run((await client()).transaction((tx) => tx));
    await expect(leaked.send(input, keyed('a', 1))).rejects.toThrow(/callback of this transaction has returned/);
  });

  it('keeps concurrent callers in order and apart, and shares commits among them', async () => {
    const { clock, cluster, client, values } = world();
    const { send } = await client();
    const outcomes = await clock.run(
      Promise.allSettled(upTo(200).map((n) => send(input, keyed('a', n, n === 7 ? NaN : n)))),
    );
    expect(outcomes.flatMap(({ status }, n) => (status === 'rejected' ? [n] : []))).toEqual([7]);
    expect(values(input)).toEqual(upTo(200).flatMap((n) => (n === 7 ? [] : [n, n])));
    expect(cluster.offset({ topic: 'input', partition: 0 }, 'end')).toBeLessThan(398 + 10);
  });

  it('goes on after its transactional id has expired', async () => {
    const { clock, cluster, client, values } = world();
    const { send } = await client();
    await clock.run(send(input, keyed('a', 1)));
    await clock.advance('1s');
    cluster.expireTransactionalIds();
    await clock.run(send(input, keyed('a', 2)));
    expect(values(input)).toEqual([1, 2]);
  });

  it('says that the outcome is unknown, and sends nothing again, if a commit is never answered', async () => {
    const { clock, cluster, client, values } = world();
    const { send } = await client();
    cluster.setFaults({ request: ({ kind }) => (kind === 'EndTxn' ? { reply: 'lost' } : undefined) });
    await expect(clock.run(send(input, keyed('a', 1)))).rejects.toThrow(OutcomeUnknownError);
    expect(values(input)).toEqual([1]);
  });
});
