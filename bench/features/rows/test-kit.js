import assert from 'node:assert/strict';
import { count, json, text, to, topic, topology } from 'rxactly';
import { testApp } from 'rxactly/testing';
import { payments } from '../inputs.js';
import { stopwatch } from '../stopwatch.js';

const [source, turns] = ['in', 'out'].map((name) => topic(name, { key: text(), value: json() }));
const counting = topology('counting', ({ from }) => from(source).pipe(count({ name: 'turns' }), to(turns)));

/** `use` sends the messages, and gives how many outputs it has read. */
function testing(name, per, size, use) {
  async function measure(_, total) {
    const messages = Array.from({ length: total }, (_, id) => payments.message(id, total));
    const stop = stopwatch();
    assert.equal(await use(messages.map(({ key, value }) => ({ key, value }))), total);
    return stop();
  }
  return { name, per, size, measure };
}

async function inOneApp(sends, between) {
  const app = await testApp(counting);
  for (const messages of sends) {
    await app.send(source, messages);
    await between?.(app);
  }
  await app.stop();
  return app.read(turns).length;
}

export const testKit = [
  testing('testApp: start, send, read, stop', 'app', 20, async (messages) => {
    let outputs = 0;
    for (const message of messages) outputs += await inOneApp([message]);
    return outputs;
  }),
  testing('testApp: one list', 'record', 10_000, (messages) => inOneApp([messages])),
  testing('testApp: one record at a time', 'record', 300, (messages) => inOneApp(messages)),
  testing('testApp: a record, then a crash', 'record', 30, (messages) => inOneApp(messages, (app) => app.crash())),
];
