// Unless it says otherwise, each row reads JSON and writes it again. Compare them with "from, to".
import { map } from 'rxactly';
import { input, paymentOf, tinyOf } from '../inputs.js';
import { pipeline } from '../pipeline.js';
import { totals } from './durable.js';

const COMPRESSIONS = ['gzip', 'snappy', 'lz4', 'zstd'];
const TRACE = '00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01';

const large = (name, more) => ({
  size: 100,
  input: input(name, { bytes: 100_000, make: (id, key) => ({ ...paymentOf(id, key), ...more }) }),
});
const longText = large('long-text', { note: 'Lorem ipsum dolor sit amet. '.repeat(3570) });
const manyFields = large('many-fields', { lines: Array.from({ length: 600 }, (_, id) => paymentOf(id, 'acct-1')) });
const nonAscii = input('non-ascii', {
  make: (id, key) => ({ ...paymentOf(id, key), merchant: `Café Müller ${id % 1000}`, note: 'カードで支払い 💳' }),
});
const withHeaders = input('headers', {
  headers: (id) => ({ traceparent: TRACE, type: 'payment', tenant: 'eu-1', attempt: '1', id: String(id) }),
});
const partitions = (count) => ({ input: input(`partitions-${count}`, { partitions: count }) });
// The limit on a batch decides how many records it holds. Java's producer makes batches of 16 KiB.
const batched = (name, bytes, more) => input(name, { config: { 'max.message.bytes': bytes, ...more } });

export const shapes = [
  pipeline('values of 20 bytes', { input: input('tiny', { make: tinyOf }) }),
  pipeline('values of 100 KB, one text', longText),
  pipeline('values of 100 KB, many fields', manyFields),
  pipeline('non-ASCII text', { input: nonAscii }),
  pipeline('five headers, passed on', { input: withHeaders }),
  pipeline('five headers, one read', {
    input: withHeaders,
    steps: () => [map((payment, { headers }) => ({ ...payment, cents: Number(headers.get('id')) + 1 }))],
    model: ({ id }) => id + 1,
  }),
  pipeline('one record per batch', { size: 2000, input: batched('single', 350) }),
  ...COMPRESSIONS.map((type) =>
    pipeline(`input in ${type}`, { input: batched(type, 16_384, { 'compression.type': type }) }),
  ),
  ...COMPRESSIONS.map((compression) => pipeline(`output in ${compression}`, { options: () => ({ compression }) })),
  pipeline('1 partition', { ...partitions(1), output: { partitions: 1 } }),
  pipeline('500 partitions in', partitions(500)),
  pipeline('500 partitions out', { output: { partitions: 500 } }),
  pipeline('500 partitions in, scan', { ...partitions(500), ...totals }),
  pipeline('TLS', { needs: 'tls', options: ({ tls }) => ({ kafka: tls }) }),
];
