// Rows per second of a sink, beside the same statements with no Kafka, and beside one transaction per message.
// Usage: DATABASE_URL=postgres://... BROKERS=host:port node bench/database-sink.js [records] [rounds]
import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import kafkajs from 'kafkajs';
import { connect, json, run, text, topic, topology } from 'rxactly';
import { openTotals, sumsOf } from './database-totals.js';

const [RECORDS = 1_000_000, ROUNDS = 2] = process.argv.slice(2).map(Number);
const [PARTITIONS, ACCOUNTS, BATCH] = [8, 100_000, 1000];
const kafka = { brokers: process.env.BROKERS.split(',') };
const name = `bench_${randomUUID().slice(0, 8)}`;
const { db, pool, table, add, rows, noteId, connect: take } = await openTotals(process.env.DATABASE_URL, name);

const partitionOf = (account) => Number(account.slice(5)) % PARTITIONS;
const partitioner = (key) => partitionOf(key.toString());
const payments = topic(`${name}-in`, { key: text(), value: json(), partitioner });
const paymentOf = (id) => ({
  id,
  account: `acct-${10_000_000 + ((id * 7919) % ACCOUNTS)}`,
  merchant: 'shop-1093',
  cents: 1 + (id % 5000),
  currency: 'EUR',
  status: 'paid',
  at: 1798900000000,
  note: 'paid by card at the till',
});
// Made anew for each use. Kept, they would slow every garbage collection of the sink, which has no such heap.
const firstPayments = (length) => Array.from({ length }, (_, id) => paymentOf(id));

/** Each way gets an empty table and is timed after its first fifth, so that no start-up counts. */
async function measure(count, work) {
  await rows(`TRUNCATE ${table}`);
  let done = 0;
  let warm, end;
  await work((more) => {
    done += more;
    if (done >= count / 5) warm ??= { done, at: performance.now() };
    if (done === count) end = performance.now();
    return done === count;
  });
  const [{ n }] = await rows(`SELECT SUM(n) AS n FROM ${table}`);
  if (Number(n) !== count) throw new Error(`The table counts ${n} of ${count} payments.`);
  return Math.round(((count - warm.done) * 1000) / (end - warm.at));
}

/** One connection per partition, as the sink has. */
function inTransactions(count, size, write) {
  const shares = Array.from({ length: PARTITIONS }, () => []);
  for (const payment of firstPayments(count)) shares[partitionOf(payment.account)].push(payment);
  const loop = async (share, onDone) => {
    const tx = await take();
    for (let at = 0; at < share.length; at += size) {
      const batch = share.slice(at, at + size);
      await tx.query('BEGIN');
      await write(tx, batch);
      onDone(batch.length);
      await tx.query('COMMIT');
    }
    tx.release();
  };
  return measure(count, (onDone) => Promise.all(shares.map((share) => loop(share, onDone))));
}

async function perMessage() {
  await rows(`CREATE TABLE ${name}_ids (id BIGINT PRIMARY KEY)`);
  const rate = await inTransactions(Math.ceil(RECORDS / 50), 1, async (tx, batch) => {
    await noteId(tx, `${name}_ids`, batch[0].id);
    await add(tx, sumsOf(batch));
  });
  await rows(`DROP TABLE ${name}_ids`);
  return rate;
}

function inSink(round) {
  return measure(RECORDS, async (onDone) => {
    let isDone = false;
    const sink = db.sink({ name: 'totals', size: BATCH }, async (records, tx) => {
      await add(tx, sumsOf(records.map(({ value }) => value)));
      isDone = onDone(records.length);
    });
    const counting = topology(`${name}-${round}`, ({ from }) => from(payments).pipe(sink));
    const app = await run(counting, { kafka });
    while (!isDone) await sleep(100);
    await app.stop();
    await counting.plan().parts[0].sink.sink.reset();
  });
}

const admin = new kafkajs.Kafka({ ...kafka, logLevel: kafkajs.logLevel.NOTHING }).admin();
await admin.createTopics({ topics: [{ topic: payments.name, numPartitions: PARTITIONS }], waitForLeaders: false });
const client = await connect({ kafka });
for (let at = 0; at < RECORDS; at += 50_000) {
  const values = Array.from({ length: Math.min(50_000, RECORDS - at) }, (_, index) => paymentOf(at + index));
  await client.send(
    payments,
    values.map((value) => ({ key: value.account, value })),
  );
}
await client.stop();

const rates = { sink: [], noKafka: [], perMessage: [] };
for (let round = 0; round < ROUNDS; round++) {
  rates.sink.push(await inSink(round));
  rates.noKafka.push(await inTransactions(RECORDS, BATCH, (tx, batch) => add(tx, sumsOf(batch))));
  rates.perMessage.push(await perMessage());
}
const ratio = (other) => Number((Math.max(...rates.sink) / Math.max(...rates[other])).toFixed(2));
console.log(
  JSON.stringify({
    system: new URL(process.env.DATABASE_URL).protocol,
    ...rates,
    toNoKafka: ratio('noKafka'),
    toPerMessage: ratio('perMessage'),
  }),
);

await admin.deleteTopics({ topics: (await admin.listTopics()).filter((one) => one.startsWith(name)) });
await admin.disconnect();
await rows(`DROP TABLE ${table}`);
await pool.end();
