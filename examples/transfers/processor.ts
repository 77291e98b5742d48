// The process that the demo on Kafka starts and kills. Nothing in it knows of crashes.
import { run } from 'rxactly';
import { bankNamed } from './bank';

const [name, brokers, stateDir] = process.argv.slice(2);

process.on('disconnect', () => process.exit(1)); // the demo has gone
await run(bankNamed(name).processor, { kafka: { brokers: brokers.split(',') }, instance: 'demo', stateDir });
