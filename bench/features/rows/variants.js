// What Avro and an error policy cost on the `map` job of bench/app.js. These rows are compared with each other.
import assert from 'node:assert/strict';
import { deadLetter, filter, map, text } from 'rxactly';
import { input, paymentOf } from '../inputs.js';
import { pipeline } from '../pipeline.js';
import { until } from '../stopwatch.js';
import { Fee, Payment, registryOf } from './schemas.js';

const avroOf = (schema) => (servers) => registryOf(servers).avro(schema, { longs: 'number' });
const isUndecodable = (id) => id % 200 === 50;
const isThrowing = (id) => id % 200 === 151;

const partlyBad = input('partly-bad', {
  loadCodec: text,
  make(id, key) {
    const payment = { ...paymentOf(id, key), ...(isThrowing(id) && { cents: -1, status: 'paid' }) };
    // The last brace is missing, so the fault shows only after all of the work of parsing.
    return JSON.stringify(payment).slice(0, isUndecodable(id) ? -1 : undefined);
  },
});

function feeOf({ id, merchant, cents }) {
  if (cents < 0) throw new RangeError('The amount is negative.');
  return { id, merchant, cents, fee: Math.floor((cents * 3) / 100) };
}

const paidCents = ({ status, cents }) => (status === 'void' ? 0 : cents);
const job = {
  size: 100_000,
  rounds: 3,
  steps: () => [filter((payment) => payment.status !== 'void'), map(feeOf)],
  model: paidCents,
};
const onError = (name, topics) => topics.create(`${name}.dead`).then(() => deadLetter(`${name}.dead`));

export const variants = [
  pipeline('map job: JSON', job),
  pipeline('map job: registry Avro', {
    ...{ ...job, needs: 'registry' },
    ...{ input: input('registry-avro', { codec: avroOf(Payment) }), write: avroOf(Fee) },
  }),
  pipeline('map job: dead letters, no errors', { ...job, onError }),
  pipeline('map job: dead letters, 1% bad', {
    ...{ ...job, onError, input: partlyBad },
    model: (json) => (json.endsWith('}') ? Math.max(0, paidCents(JSON.parse(json))) : 0),
    async check(app, name, count) {
      const bad = Array.from({ length: count }, (_, id) => id).filter((id) => isUndecodable(id) || isThrowing(id));
      await until(() => app.status().written[`${name}.dead`] >= bad.length);
      assert.equal(app.status().written[`${name}.dead`], bad.length);
    },
  }),
];
