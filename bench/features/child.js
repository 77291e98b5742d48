// Measures one row, in a process of its own so that no other row's code or garbage counts.
import { once } from 'node:events';
import { rows } from './rows/index.js';
import { openTopics } from './topics.js';

const [{ name, prefix, servers, stateDir, counts }] = await once(process, 'message');
const row = rows.find((one) => one.name === name);
const topics = await openTopics(servers.kafka);
const results = [];
for (const [index, count] of [counts[0], ...counts].entries())
  results.push(
    await row.measure({ name: `${prefix}${index}`, servers, topics, stateDir, isWarmUp: index === 0 }, count),
  );
await topics.close();
process.send(results.slice(1), () => process.exit());
