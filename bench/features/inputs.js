import { json, text, topic } from 'rxactly';

export const INPUT_PREFIX = 'rxactly-bench-input.';
export const FIRST_TIMESTAMP = 1_750_000_020_000;
export const RECORDS_PER_KEY = 10;
const SEND_BYTES = 4 << 20;

const scramble = (number, odd) => Math.imul(number + 1, odd) >>> 0;
export const centsOf = (id) => 1 + (scramble(id, 0x85ebca6b) % 99_999);
export const keyOf = (number) => `acct-${scramble(number, 0x9e3779b1)}`;

/** About 170 bytes as JSON. A tenth are void. */
export const paymentOf = (id, account) => ({
  id,
  account,
  merchant: `shop-${1000 + (id % 1000)}`,
  cents: centsOf(id),
  currency: 'EUR',
  status: centsOf(id) % 10 === 0 ? 'void' : 'paid',
  at: FIRST_TIMESTAMP + id,
  note: 'paid by card at the till',
});

/** Describes the records of a topic, for any count of them. Keys take turns, and records are a millisecond apart. */
export function input(name, traits = {}) {
  const {
    make = paymentOf,
    codec = () => json(),
    keys = (count) => Math.ceil(count / RECORDS_PER_KEY),
    ...rest
  } = traits;
  return {
    ...{ name, codec, keys, bytes: 200, ...rest },
    topic: (count, value) => topic(`${INPUT_PREFIX}${name}.${count}.in`, { key: text(), value }),
    message(id, count) {
      const key = keyOf(id % keys(count));
      return { key, value: make(id, key), timestamp: FIRST_TIMESTAMP + id, headers: rest.headers?.(id) };
    },
  };
}

export const payments = input('payments');
export const tinyOf = (id) => ({ cents: centsOf(id) });
export const newKeys = input('new-keys', { make: tinyOf, keys: (count) => count, bytes: 40 });

/** The input's messages, in lists of a few megabytes. */
export function* portionsOf(source, count) {
  const most = Math.ceil(SEND_BYTES / source.bytes);
  const length = source.lengthAt?.(count) ?? count;
  for (let from = 0; from < length; from += most)
    yield Array.from({ length: Math.min(most, length - from) }, (_, index) => source.message(from + index, count));
}

export async function load(source, count, { client, topics, servers }) {
  const target = source.topic(count, (source.loadCodec ?? source.codec)(servers));
  if ((await topics.list()).includes(target.name)) return;
  await topics.create(target.name, source);
  try {
    for (const messages of portionsOf(source, count)) await client.send(target, messages);
  } catch (error) {
    await topics.removeAll(target.name);
    throw error;
  }
}
