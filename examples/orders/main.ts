import { parseArgs } from 'node:util';
import { demo } from './demo';

const { brokers, registry } = parseArgs({
  options: { brokers: { type: 'string' }, registry: { type: 'string' } },
}).values;
if (brokers && registry) await demo(brokers.split(','), registry, console.log);
else {
  console.error('Usage: npx tsx examples/orders/main.ts --brokers HOST:PORT --registry URL');
  process.exitCode = 1;
}
