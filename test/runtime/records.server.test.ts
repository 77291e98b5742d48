import { sharedBrokers } from '@rxactly/testing/servers';
import { map, RecordError } from 'rxactly';
import { describe, expect } from 'vitest';
import { counting, entries, type Entry, ledger, type Step } from './ledger';
import { failureOf, testOn, until } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));

describe.concurrent('records', () => {
  test('an output that is too large stops the app on its input, with all before it committed', async ({ scene }) => {
    await scene.create(1, { 'max.message.bytes': '2000' });
    await scene.send(300);
    const inflate: Step = map((entry: Entry) => (entry.id === 250 ? { ...entry, text: 'x'.repeat(3000) } : entry));

    const failure = await failureOf(await scene.run(ledger(scene.name, counting(), inflate)));
    expect(failure).toBeInstanceOf(RecordError);
    expect(failure).toMatchObject({ topic: scene.input, partition: 0, offset: 250 });
    await scene.expectExactlyOnce(scene.sent.slice(0, 250));

    await scene.run(ledger(scene.name, counting()));
    await scene.expectExactlyOnce();
  });

  test("batches shrink when the output's size limit is lowered", async ({ scene }) => {
    await scene.create(1);
    const app = await scene.run(ledger(scene.name, counting()));
    const configEntries = [{ name: 'max.message.bytes', value: '1000' }];
    await scene.admin.alterConfigs({
      validateOnly: false,
      resources: [{ type: 2, name: scene.output, configEntries }],
    });
    await until(async () =>
      expect(await scene.cluster.log.topicConfig(scene.output)).toMatchObject({ 'max.message.bytes': '1000' }),
    );
    await scene.send(1000);
    await scene.expectExactlyOnce();
    expect(app.status().recoveries).toBeGreaterThan(0);
  });

  test("the group's lag reaches zero past markers and aborted records", async ({ scene }) => {
    await scene.create(1);
    const app = await scene.run(ledger(scene.name));
    await (await scene.openTransaction(1)).end('commit');
    await (await scene.openTransaction(2)).end('abort');

    await until(async () => {
      const [{ partitions }] = await scene.admin.fetchOffsets({ groupId: scene.name, topics: [scene.input] });
      expect(partitions).toMatchObject([{ offset: '4' }]);
    });
    expect(app.status().tasks).toMatchObject([{ inputs: [{ position: 4, lag: 0 }] }]);
    expect(await scene.ids()).toEqual([1]);
  });

  test('two subscribers each see all of a topic that the app reads too', async ({ scene }) => {
    await scene.create(3);
    const app = await scene.run(ledger(scene.name));
    const seen: number[][] = [[], []];
    const subscriptions = seen.map((ids) =>
      app.observe(entries(scene.input)).subscribe(({ value }) => ids.push(value.id)),
    );
    const ids = Array.from({ length: 50 }, (_, id) => id);
    const send = (id: number) => app.send(entries(scene.input), { key: `${id}`, value: { id } });
    await Promise.all(ids.map(send));
    await until(() => expect(seen.map((one) => one.toSorted((a, b) => a - b))).toEqual([ids, ids]));

    subscriptions[0].unsubscribe();
    await send(50);
    await until(() => expect(seen.map(({ length }) => length)).toEqual([50, 51]));
    await until(async () => expect(await scene.ids()).toEqual([...ids, 50]));
    await app.stop();
    expect(subscriptions[1].closed).toBe(true);
  });
});
