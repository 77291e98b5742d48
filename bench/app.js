// The judge's app, written as a user would write it. bench/judge/README.md describes the workloads.
import { get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import * as rx from 'rxactly';

// That app runs in place of this one, and its import resolves once it has stopped.
if (process.env.DATABASE_URL) await import('./database-app.js').then(() => process.exit());

const { compose, filter, json, keyBy, map, mapAsync, run, text, to, topic, topology } = rx;
const { WORKLOAD, BROKERS, APP_ID, INSTANCE, STATE_DIR, INPUT, TABLE, OUTPUT, SESSION_MS } = process.env;

const payments = topic(INPUT, { key: text(), value: json() });
const results = topic(OUTPUT, { key: text(), value: json() });

const paid = filter((payment) => payment.status !== 'void');
const feeOf = ({ id, merchant, cents }) => ({ id, merchant, cents, fee: Math.floor((cents * 3) / 100) });
const nothing = { id: 0, n: 0, total: 0 };
const add = ({ n, total }, { id, cents }) => ({ id, n: n + 1, total: total + cents });
const totals = () => rx.scan(add, nothing, { name: 'totals' });

const workloads = {
  map: () => compose(paid, map(feeOf)),
  slow: () =>
    compose(
      paid,
      mapAsync((payment) => sleep(5, feeOf(payment)), { concurrency: 48 }),
    ),
  sum: totals,
  dedupe: () => compose(rx.dedupe({ name: 'seen', id: (payment) => payment.id, within: '1d' }), totals()),
  window: () =>
    compose(
      rx.windowed(rx.tumbling('1m'), { name: 'minutes', grace: 0, seed: nothing, reduce: add }),
      map(({ start, value: { id, n, total } }) => ({ id, start, n, total })),
    ),
  rekey: () =>
    compose(
      keyBy((payment) => payment.merchant, { name: 'by-merchant' }),
      totals(),
    ),
  join: ({ table }) =>
    rx.join(table(topic(TABLE, { key: text(), value: json() }), { name: 'accounts' }), ({ id, cents }, { tier }) => ({
      id,
      cents,
      tier,
    })),
};

const app = await run(
  topology(APP_ID, (builder) => builder.from(payments).pipe(workloads[WORKLOAD](builder), to(results))),
  {
    kafka: { brokers: BROKERS.split(',') },
    instance: INSTANCE,
    stateDir: STATE_DIR,
    sessionTimeout: SESSION_MS ? Number(SESSION_MS) : undefined,
    handleSignals: true,
  },
);

// With MONITOR=yes the app has its metrics and status page on, and is scraped every second.
if (process.env.MONITOR === 'yes') {
  const { monitor } = await import('rxactly/monitor');
  const url = await monitor(app).listen({ port: 0 });
  setInterval(() => get(`${url}metrics`, (response) => response.resume()), 1000).unref();
}
