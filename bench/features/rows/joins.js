// Times are per payment. The other side has a row for every ten payments, unless it is a stream.
import { join, json } from 'rxactly';
import { FIRST_TIMESTAMP, input, keyOf, payments, RECORDS_PER_KEY } from '../inputs.js';
import { pipeline } from '../pipeline.js';

const name = 'state';
/** Each row is there before its first payment. */
const accounts = {
  ...input('accounts'),
  lengthAt: (count) => count / RECORDS_PER_KEY,
  message: (id) => ({ key: keyOf(id), value: { factor: 2 }, timestamp: FIRST_TIMESTAMP - 1 }),
};
const receipts = input('receipts', { make: () => ({ factor: 2 }) });
const scaled = ({ id, cents }, { factor }) => ({ id, cents: factor * cents });
const withAccounts = { others: [accounts], model: ({ cents }) => 2 * cents };
const accountsOf = ({ table }, count) => table(accounts.topic(count, json()), { name: 'accounts' });

/** Results in between may be skipped, but the last of each key comes out. */
const ifLast = ({ id, cents }, count) => (id >= count - payments.keys(count) ? cents : 0);
const tableJoin = (options) => ({
  ...{ ...withAccounts, size: 10_000, weigh: ifLast, model: (payment, _, count) => 2 * ifLast(payment, count) },
  stream: (builder, source, count) =>
    builder
      .table(source, { name: 'payments' })
      .join(accountsOf(builder, count), scaled, { name, ...options })
      .toStream(),
});

export const joins = [
  pipeline('table, toStream', { stream: ({ table }, source) => table(source, { name }).toStream() }),
  pipeline('table, regroup', {
    size: 10_000,
    stream: ({ table }, source) =>
      table(source, { name: 'payments' })
        .regroup({
          ...{ name, by: ({ id }) => String(id), seed: { cents: 0 } },
          ...{ add: (_, { cents }) => ({ cents }), subtract: () => ({ cents: 0 }) },
        })
        .toStream(),
  }),
  pipeline('join, a stream and a table', {
    ...withAccounts,
    steps: (builder, count) => [join(accountsOf(builder, count), scaled)],
  }),
  pipeline('join, a stream and a global table', {
    ...withAccounts,
    steps: ({ globalTable }, count) => [
      join(globalTable(accounts.topic(count, json())), scaled, { on: ({ account }) => account }),
    ],
  }),
  pipeline('join, two streams', {
    ...{ ...withAccounts, size: 10_000, others: [receipts] },
    steps: ({ from }, count) => [join(from(receipts.topic(count, json())), scaled, { name, within: 1, grace: '1s' })],
  }),
  pipeline('join, two tables', tableJoin()),
  pipeline('join, two tables by a foreign key', tableJoin({ on: ({ account }) => account })),
];
