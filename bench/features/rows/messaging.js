import assert from 'node:assert/strict';
import { connect, json, text, topic } from 'rxactly';
import { lastValueFrom, reduce, take } from 'rxjs';
import { payments, portionsOf } from '../inputs.js';
import { stopwatch } from '../stopwatch.js';
import { sumOf } from './durable.js';

const messagesOf = (count) => [...portionsOf(payments, count)].flat();

function observedCents(client, source, count) {
  const sum = client.observe(source, { startAt: 'earliest' }).pipe(
    take(count),
    reduce((total, { value }) => total + value.cents, 0),
  );
  return lastValueFrom(sum);
}

/** Each of the `callers` sends `each` records at a time, and awaits that before its next. */
function sending(name, { size, callers = 1, each = 1, headers, send = (client, ...args) => client.send(...args) }) {
  async function measure({ name, servers, topics }, count) {
    const target = topic(`${name}.out`, { key: text(), value: json() });
    await topics.create(target.name);
    const client = await connect({ kafka: servers.kafka });
    const messages = messagesOf(count).map((message) => ({ ...message, headers }));
    await client.send(target, { value: { cents: 0 } });
    let next = 0;
    async function caller() {
      while (next < count) await send(client, target, messages.slice(next, (next += each)));
    }
    const stop = stopwatch();
    await Promise.all(Array.from({ length: callers }, caller));
    const time = stop();
    assert.equal(await observedCents(client, target, count + 1), sumOf(messages.map(({ value }) => value)).cents);
    await client.stop();
    return time;
  }
  return { name, size, measure };
}

async function observing({ servers }, count) {
  const client = await connect({ kafka: servers.kafka });
  const stop = stopwatch();
  const cents = await observedCents(client, payments.topic(count, json()), count);
  const time = stop();
  assert.equal(cents, sumOf(messagesOf(count).map(({ value }) => value)).cents);
  await client.stop();
  return time;
}

export const messaging = [
  sending('send, lists of 10,000', { size: 20_000, each: 10_000 }),
  sending('send, lists of 10,000, two headers', { size: 20_000, each: 10_000, headers: { type: 'payment', v: '1' } }),
  sending('send, one record, 1,000 callers', { size: 5000, callers: 1000 }),
  sending('send, one record, one caller', { size: 20 }),
  sending('transaction, one record, 1,000 callers', {
    ...{ size: 5000, callers: 1000 },
    send: (client, target, messages) => client.transaction((transaction) => transaction.send(target, messages)),
  }),
  { name: 'observe', size: 20_000, inputs: [payments], measure: observing },
];
