import * as rx from 'rxactly';
import { retry, timeout } from 'rxjs';
import { pipeline } from '../pipeline.js';

const { branch, call, committed, filter, flatMap, keyBy, map, mapAsync, merge, perBatch, perRecord } = rx;
const isEven = ({ cents }) => cents % 2 === 0;
const double = (payment) => ({ ...payment, cents: 2 * payment.cents });
const doubled = { model: ({ cents }) => 2 * cents };
/** Shows what an earlier step has put in the record. */
const centsFrom = (read) => map((payment, record) => ({ ...payment, cents: Number(read(record)) }));

export const stateless = [
  pipeline('from, to'),
  pipeline('map', { ...doubled, steps: () => [map(double)] }),
  pipeline('filter', { steps: () => [filter(isEven)], model: (payment) => (isEven(payment) ? payment.cents : 0) }),
  pipeline('flatMap, two each', { ...doubled, steps: () => [flatMap((payment) => [payment, payment])] }),
  pipeline('branch, merge', {
    stream({ from }, source) {
      const { even, rest } = branch(from(source), { even: isEven });
      return merge(even.pipe(map(double)), rest);
    },
    model: (payment) => (isEven(payment) ? 2 : 1) * payment.cents,
  }),
  pipeline('setTimestamp', {
    steps: () => [rx.setTimestamp(({ at }) => at + 7), centsFrom(({ timestamp }) => timestamp % 1000)],
    model: ({ at }) => (at + 7) % 1000,
  }),
  pipeline('setHeaders', {
    ...doubled,
    steps: () => [
      rx.setHeaders(({ cents }) => ({ twice: String(2 * cents), source: 'till' })),
      centsFrom(({ headers }) => headers.get('twice')),
    ],
  }),
  pipeline('keyBy, no repartition', {
    ...doubled,
    steps: () => [keyBy(({ cents }) => String(2 * cents)), centsFrom(({ key }) => key)],
  }),
  pipeline('committed', { steps: () => [committed({ name: 'decided' })] }),
  pipeline('mapAsync', { ...doubled, steps: () => [mapAsync(async (payment) => double(payment))] }),
  pipeline('mapAsync, using signal and idempotencyKey', {
    size: 5000,
    steps: () => [
      mapAsync(async (_, { signal, idempotencyKey }) => ({ cents: idempotencyKey.length + signal.aborted })),
    ],
    model: () => 36,
  }),
  pipeline('perRecord(call, timeout, retry)', {
    ...{ ...doubled, size: 10_000 },
    steps: () => [perRecord(call(double), timeout(60_000), retry(3))],
  }),
  pipeline('perBatch(call)', { ...doubled, steps: () => [perBatch(call(async (batch) => batch.map(double)))] }),
  pipeline('retryLater, 1% fail once', {
    onError: () => rx.retryLater({ name: 'retries', delays: [1] }),
    steps: () => [
      map((payment, { attempt }) => {
        if (payment.id % 100 === 0 && attempt === 1) throw new Error('Not yet.');
        return payment;
      }),
    ],
  }),
];
