import { randomUUID } from 'node:crypto';
import { parseArgs } from 'node:util';
import { bankNamed } from './bank';
import { demo } from './demo';
import { embeddedVenue } from './embedded-venue';
import { kafkaVenue } from './kafka-venue';

try {
  const { brokers } = parseArgs({ options: { brokers: { type: 'string' } } }).values;
  const bank = bankNamed(`rxactly-demo-${randomUUID().slice(0, 8)}`);
  const venue = await (brokers === undefined ? embeddedVenue(bank) : kafkaVenue(bank, brokers.split(',')));
  try {
    if (!(await demo(bank, venue, console.log))) process.exitCode = 1;
  } finally {
    await venue.close();
  }
} catch (error) {
  console.error(`${String(error)}\nUsage: npm start [-- --brokers HOST:PORT]`);
  process.exit(1);
}
