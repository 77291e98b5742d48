// The judge's `sum` with its totals in the database at DATABASE_URL. SQL adds them up in a sink, and the results leave
// by its outbox.
import { json, run, text, topic, topology } from 'rxactly';
import { openTotals, sumsOf } from './database-totals.js';

const { WORKLOAD, BROKERS, APP_ID, INSTANCE, STATE_DIR, INPUT, OUTPUT, SESSION_MS, DATABASE_URL } = process.env;
if (WORKLOAD !== 'sum') throw new Error('Only the workload sum runs in a database. Unset DATABASE_URL for the others.');

const payments = topic(INPUT, { key: text(), value: json() });
const results = topic(OUTPUT, { key: text(), value: json() });
const { db, pool, addAndRead } = await openTotals(DATABASE_URL, APP_ID);

const totals = db.sink({ name: 'totals', sendsTo: [results] }, async (records, tx, { send }) => {
  const batch = records.map(({ value }) => value);
  const rows = await addAndRead(tx, sumsOf(batch));
  const after = new Map(rows.map(({ account, n, total }) => [account, { n: Number(n), total: Number(total) }]));
  // The database gave the totals after the batch, from which those after each payment follow backwards.
  const messages = batch.toReversed().map(({ id, account, cents }) => {
    const { n, total } = after.get(account);
    after.set(account, { n: n - 1, total: total - cents });
    return { key: account, value: { id, n, total } };
  });
  send(results, messages.reverse());
});

const app = await run(
  topology(APP_ID, ({ from }) => from(payments).pipe(totals)),
  {
    kafka: { brokers: BROKERS.split(',') },
    instance: INSTANCE,
    stateDir: STATE_DIR,
    sessionTimeout: SESSION_MS ? Number(SESSION_MS) : undefined,
    handleSignals: true,
  },
);
await app.done.finally(() => pool.end());
