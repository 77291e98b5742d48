import { describe, expect } from 'vitest';
import { lines, useProject } from './project';
import { commandFor, test, until } from './stage';

const project = useProject();

describe('send and tail', () => {
  test("use the topic's codecs, and the one reads what the other prints", async ({ scene }) => {
    const events = `${scene.name}-events`;
    await scene.createTopic(events, 1);
    const { ok } = commandFor(project, scene);
    const value = '{"id":9007199254740993,"at":{"$date":"2026-03-01T09:00:00.000Z"},"hash":{"$base64":"/wA="}}';
    const contents = [`"key":7,"value":${value},"headers":{"h":["a",null]}`, '"key":8,"value":null,"headers":{}'];
    await project.write('events.jsonl', `\ufeff${contents.map((one) => `{${one}}\r\n\r\n`).join('')}`);
    expect((await ok(`send typed.mjs ${events} events.jsonl`)).out).toBe(`Sent 2 records to "${events}".\n`);

    const printed = await ok(`tail typed.mjs ${events} --json`);
    await ok(`send typed.mjs ${events}`, { input: printed.out });
    const { out, json } = await ok(`tail typed.mjs ${events} --json --from start`);
    expect(out.match(/"key".*(?=\}$)/gm)).toEqual([...contents, ...contents]);
    expect(json[2].timestamp).toBe(json[0].timestamp);
    const raw = await ok(`tail shop.mjs ${events} -n 1`);
    expect(raw.out).toMatch(/0:4 {2}"(\\u0000){7}\\b" {2}null\n/);
  });

  test('send writes nothing if one line is bad', async ({ scene }) => {
    const prices = `${scene.name}-prices`;
    await scene.createTopic(prices, 1, { 'max.message.bytes': '2000' });
    const { rxactly } = commandFor(project, scene);
    for (const [bad, message] of [
      [{ price: 'high' }, /line 2: The JSON does not match the schema: field "price"/],
      [{ price: 2, note: 'x'.repeat(3000) }, /line 2: .*max.message.bytes/],
    ] as const) {
      const result = await rxactly(`send typed.mjs ${prices}`, { input: lines({ price: 1 }, bad) });
      expect(result).toMatchObject({ code: 2, err: expect.stringMatching(message) });
    }
    expect(await scene.cluster.log.offsets([{ topic: prices, partition: 0 }], 'end')).toEqual([0]);
  });

  test('tail shows the last committed records, and a record that its codec refuses', async ({ scene }) => {
    await scene.create(2);
    await scene.send(30, { partition: 0 });
    await (await scene.openTransaction(999)).end('abort');
    const messages = [{ key: 'k', value: 'no \u001b json', partition: 1, timestamp: String(Date.now() + 1000) }];
    await scene.cluster.producer.send({ topic: scene.input, messages });
    const { ok } = commandFor(project, scene);
    expect((await ok(`tail shop.mjs ${scene.input} -n 3 --json`)).json).toMatchObject([
      { value: { id: 28 } },
      { value: { id: 29 } },
      { value: 'no \u001b json', error: expect.stringMatching(/not valid JSON/) },
    ]);
    const first = await ok(`tail shop.mjs ${scene.input} --from 1h -n 2 -p 0 --json`);
    expect(first.json.map(({ offset }) => offset)).toEqual([0, 1]);
  });

  test('tail follows until it is stopped, or its reader has gone', async ({ scene }) => {
    await scene.create(2);
    await scene.send(1);
    const { start } = commandFor(project, scene);
    const [kept, cut] = [1, 2].map(() => start(`tail shop.mjs ${scene.input} -f --json`));
    await until(() => expect([kept, cut].map(({ seen }) => seen.json.length)).toEqual([1, 1]));
    cut.child.stdout.destroy();
    await scene.send(5);
    await until(() => expect(kept.seen.json.map(({ value }) => value.id).sort()).toEqual([0, 1, 2, 3, 4, 5]));
    expect(await kept.stop()).toMatchObject({ code: 0, err: '' });
    expect(await cut.ended).toMatchObject({ code: 0, err: '' });
  });
});
