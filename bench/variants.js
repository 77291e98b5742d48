// What Avro and an error policy cost on the `map` job of app.js. Each run is a process of its own.
//
//   npm run build && node bench/variants.js --brokers HOST:PORT [--registry URL] [--records N] [--rounds N]
//
// `bench/judge/judge broker` starts a broker and prints its address. Without --registry, one is started here.
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import kafkajs from 'kafkajs';
import { connect, deadLetter, filter, json, map, run, text, to, topic, topology } from 'rxactly';
import { schemaRegistry } from 'rxactly/avro';

const [PARTITIONS, ACCOUNTS, SEND_BATCH] = [8, 100_000, 20_000];
/** The clock starts after this share of the records, when the code is compiled. */
const WARM_UP = 0.25;
const VARIANTS = {
  JSON: { input: 'json' },
  'registry Avro': { input: 'avro' },
  'dead letters, no errors': { input: 'json', hasPolicy: true },
  'dead letters, 1% bad': { input: 'bad', hasPolicy: true },
};

const recordOf = (name, fields) => ({
  type: 'record',
  name,
  fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
});
const [int, long, string] = ['int', 'long', 'string'];
const Payment = recordOf('Payment', {
  ...{ id: long, account: string, merchant: string, cents: int },
  ...{ currency: string, status: string, at: long, note: string },
});
const Fee = recordOf('Fee', { id: long, merchant: string, cents: int, fee: int });

function topicOf(name, input, schema, registry) {
  if (input !== 'avro') return topic(name, { key: text(), value: json() });
  const value = schemaRegistry({ host: registry, register: true }).avro(schema, { longs: 'number' });
  return topic(name, { key: text(), value });
}

const isUndecodable = (input, id) => input === 'bad' && id % 200 === 50;
const isThrowing = (input, id) => input === 'bad' && id % 200 === 151;
const spread = (id, salt) => (Math.imul(id + 1, salt) >>> 0) / 2 ** 32;
const centsOf = (id) => 1 + Math.floor(99_999 * spread(id, 0x85ebca6b));
const isVoid = (input, id) => centsOf(id) % 10 === 0 && !isThrowing(input, id);

function messageOf(input, id) {
  const key = `acct-${10_000_000 + Math.floor(ACCOUNTS * spread(id, 0x9e3779b1) ** 2)}`;
  const value = {
    ...{ id, account: key, merchant: `shop-${1000 + (id % 1000)}`, cents: isThrowing(input, id) ? -1 : centsOf(id) },
    ...{ currency: 'EUR', status: isVoid(input, id) ? 'void' : 'paid', at: 1_750_000_000_000 + id },
    note: 'paid by card at the till',
  };
  if (input === 'avro') return { key, value };
  // The last brace is missing, so the fault shows only after all of the work of parsing.
  return { key, value: JSON.stringify(value).slice(0, isUndecodable(input, id) ? -1 : undefined) };
}

function feeOf({ id, merchant, cents }) {
  if (cents < 0) throw new RangeError('The amount is negative.');
  return { id, merchant, cents, fee: Math.floor((cents * 3) / 100) };
}

async function measure({ brokers, registry, records, name, source, input, hasPolicy }) {
  const build = ({ from }) =>
    from(topicOf(source, input, Payment, registry)).pipe(
      filter((payment) => payment.status !== 'void'),
      map(feeOf),
      to(topicOf(`${name}.out`, input, Fee, registry)),
    );
  const onError = hasPolicy ? deadLetter(`${name}.dead`) : undefined;
  const app = await run(topology(name, build, { onError }), { kafka: { brokers } });
  const sampleAt = async (count) => {
    while (app.status().inputs < count) await sleep(5);
    const { user, system } = process.cpuUsage();
    return { count: app.status().inputs, ms: performance.now(), micros: user + system };
  };
  const [first, last] = [await sampleAt(WARM_UP * records), await sampleAt(records)];
  const { commits, recoveries } = app.status();
  await app.stop();
  if (recoveries > 0) throw new Error('The app had to recover, so some records were counted twice.');
  const count = last.count - first.count;
  return { rate: (1000 * count) / (last.ms - first.ms), micros: (last.micros - first.micros) / count, commits };
}

async function inChild(job) {
  const child = fork(fileURLToPath(import.meta.url), [JSON.stringify(job)]);
  let result;
  child.on('message', (message) => (result = message));
  await once(child, 'close');
  if (!result) throw new Error(`Run ${job.name} failed.`);
  return result;
}

/** Gives how many outputs and dead letters the input must cause. */
async function load(client, source, input, { registry, records }) {
  const target =
    input === 'avro' ? topicOf(source, input, Payment, registry) : topic(source, { key: text(), value: text() });
  const expected = { out: 0, dead: 0 };
  for (let from = 0; from < records; from += SEND_BATCH) {
    const ids = Array.from({ length: Math.min(SEND_BATCH, records - from) }, (_, index) => from + index);
    for (const id of ids) {
      if (isUndecodable(input, id) || isThrowing(input, id)) expected.dead++;
      else if (!isVoid(input, id)) expected.out++;
    }
    await client.send(
      target,
      ids.map((id) => messageOf(input, id)),
    );
  }
  return expected;
}

/** End offsets also count one marker per partition and transaction, and stopping commits up to three more times. */
async function check(admin, name, expected, commits) {
  for (const [end, count] of Object.entries(expected)) {
    const written = (await admin.fetchTopicOffsets(`${name}.${end}`)).reduce((sum, { high }) => sum + Number(high), 0);
    if (written < count || written > count + (commits + 3) * PARTITIONS)
      throw new Error(`Topic ${name}.${end} ends at ${written}, but should hold ${count} records.`);
  }
}

async function compare(setting, rounds) {
  const { brokers } = setting;
  const prefix = `variants-${Date.now()}`;
  const admin = new kafkajs.Kafka({ brokers, logLevel: kafkajs.logLevel.NOTHING }).admin();
  await admin.connect();
  const create = (...names) =>
    admin.createTopics({ topics: names.map((topic) => ({ topic, numPartitions: PARTITIONS })), waitForLeaders: false });
  const remove = async (start) =>
    admin.deleteTopics({ topics: (await admin.listTopics()).filter((name) => name.startsWith(start)) });
  const client = await connect({ kafka: { brokers } });
  const best = {};
  try {
    const expected = {};
    await create(...['json', 'avro', 'bad'].map((input) => `${prefix}.${input}`));
    for (const input of ['json', 'avro', 'bad'])
      expected[input] = await load(client, `${prefix}.${input}`, input, setting);
    const variants = Object.entries(VARIANTS);
    for (let round = 1; round <= rounds; round++, variants.push(variants.shift())) {
      for (const [index, [label, variant]] of variants.entries()) {
        const name = `${prefix}.run-${round}-${index}`;
        await create(`${name}.out`, `${name}.dead`);
        const { rate, micros, commits } = await inChild({
          ...setting,
          ...variant,
          name,
          source: `${prefix}.${variant.input}`,
        });
        await check(admin, name, expected[variant.input], commits);
        await remove(`${name}.`);
        console.error(`round ${round}, ${label}: ${Math.round(rate)} records/s, ${micros.toFixed(2)} µs`);
        best[label] = {
          rate: Math.max(rate, best[label]?.rate ?? 0),
          micros: Math.min(micros, best[label]?.micros ?? Infinity),
        };
      }
    }
  } finally {
    await client.stop();
    await remove(prefix);
    await admin.disconnect();
  }
  const rowOf = ({ rate, micros }) => ({
    'records/s': Math.round(rate),
    '% of JSON': Math.round((100 * rate) / best.JSON.rate),
    'CPU µs/record': Number(micros.toFixed(2)),
    '% of JSON CPU': Math.round((100 * micros) / best.JSON.micros),
  });
  console.table(Object.fromEntries(Object.entries(best).map(([label, result]) => [label, rowOf(result)])));
}

async function startRegistry() {
  const { tsImport } = await import('tsx/esm/api');
  return (await tsImport('../packages/testing/src/servers/schema-registry.ts', import.meta.url)).startSchemaRegistry();
}

if (process.send) process.send(await measure(JSON.parse(process.argv[2])), () => process.exit());
else {
  const options = Object.fromEntries(
    ['brokers', 'registry', 'records', 'rounds'].map((name) => [name, { type: 'string' }]),
  );
  const { values } = parseArgs({ options });
  const [records, rounds] = [Number(values.records ?? 2_000_000), Number(values.rounds ?? 4)];
  if (!values.brokers || !(records >= 100_000 && rounds >= 1))
    throw new Error('Usage: node bench/variants.js --brokers HOST:PORT [--registry URL] [--records N] [--rounds N]');
  const own = values.registry ? undefined : await startRegistry();
  try {
    await compare({ brokers: values.brokers.split(','), registry: values.registry ?? own.url, records }, rounds);
  } finally {
    await own?.stop();
  }
}
