import { parseArgs } from 'node:util';
import kafkajs from 'kafkajs';
import { run } from 'rxactly';
import { ledgerNamed } from './ledger';
import { service } from './service';

const { brokers, port, name } = parseArgs({
  options: {
    brokers: { type: 'string', default: 'localhost:9092' },
    port: { type: 'string', default: '3000' },
    name: { type: 'string', default: 'live-balances' },
  },
}).values;
const kafka = { brokers: brokers.split(',') };
const ledger = ledgerNamed(name);

const admin = new kafkajs.Kafka({ ...kafka, logLevel: kafkajs.logLevel.NOTHING }).admin();
const topics = [ledger.payments, ledger.balances].map((one) => ({ topic: one.name, numPartitions: 4 }));
await admin.createTopics({ topics, waitForLeaders: false });
await admin.disconnect();

const server = await service(await run(ledger.processor, { kafka }), ledger);
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => void server.close());
console.log(`Open ${await server.listen({ port: Number(port), host: '127.0.0.1' })}/`);
