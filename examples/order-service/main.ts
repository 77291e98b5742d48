import kafkajs from 'kafkajs';
import pg from 'pg';
import { run } from 'rxactly';
import { shopOf, TABLES } from './shop';
import { booksOf, cashierOf } from './topologies';

const { DATABASE_URL, BROKERS = 'localhost:9092', SHOP = 'shop', PORT = '3000', STATE_DIR } = process.env;
const part = process.argv[2];
if (!DATABASE_URL || !['setup', 'api', 'cashier', 'books'].includes(part)) {
  console.error('Usage: DATABASE_URL=postgres://... npx tsx examples/order-service/main.ts setup|api|cashier|books');
  process.exit(1);
}

const kafka = { brokers: BROKERS.split(',') };
const pool = new pg.Pool({ connectionString: DATABASE_URL });
const shop = shopOf(SHOP, pool);

if (part === 'setup') {
  await pool.query(TABLES).finally(() => pool.end());
  const admin = new kafkajs.Kafka({ ...kafka, logLevel: kafkajs.logLevel.NOTHING }).admin();
  const topics = [shop.orders, shop.payments].map(({ name }) => ({ topic: name, numPartitions: 4 }));
  await admin.createTopics({ topics, waitForLeaders: false }).finally(() => admin.disconnect());
} else if (part === 'api') {
  const { apiOf } = await import('./api');
  await apiOf(shop).listen({ host: '127.0.0.1', port: Number(PORT) });
} else {
  const topology = part === 'cashier' ? cashierOf(shop) : booksOf(shop);
  const app = await run(topology, { kafka, instance: part, stateDir: STATE_DIR, handleSignals: true });
  await app.done.finally(() => pool.end());
}
