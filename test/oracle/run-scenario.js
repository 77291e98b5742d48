import { json, nullable, text, to, topic, topology } from 'rxactly';
import { testApp } from 'rxactly/testing';
import { choice, millis, need, textOrNull } from './fields.js';
import { joinOps } from './ops/joins.js';
import { windowOps } from './ops/windows.js';

/**
 * Each op has `build(scenario, { a, b }, from, builder)`, which gives a stream. Its values are text or null, or objects
 * with that as their `value` and more fields for the result.
 */
const OPS = { ...windowOps, ...joinOps };
const FIELDS = ['op', 'input', 'type', 'emit', 'size', 'advance', 'gap', 'before', 'after', 'grace', 'retention'];

const codecs = { key: text(), value: nullable(text()) };
const topics = { a: topic('a', codecs), b: topic('b', codecs) };
const results = topic('results', { key: text(), value: nullable(json()) });
// Late records are part of most scenarios.
const logger = { warn() {}, error() {} };

/** Gives the results of each record. `around(send, app)` may do more than call `send`, such as crash the app. */
export async function runScenario(scenario, around = (send) => send()) {
  need(typeof scenario === 'object' && scenario !== null && !Array.isArray(scenario), 'a scenario must be an object');
  for (const field of Object.keys(scenario)) need(FIELDS.includes(field), `unknown field ${field}`);
  need(Array.isArray(scenario.input), 'input must be an array');
  need(Object.hasOwn(OPS, scenario.op), `unknown op ${JSON.stringify(scenario.op)}`);

  const build = (builder) => OPS[scenario.op].build(scenario, topics, builder.from, builder).pipe(to(results));
  const app = await testApp(topology('oracle', build), { logger, now: Date.now() });
  try {
    const ends = [];
    for (const record of scenario.input) {
      const name = choice(record, 'topic', scenario.op.endsWith('-join') ? ['a', 'b'] : ['a']);
      const [key, value] = [textOrNull(record, 'key'), textOrNull(record, 'value')];
      await around(() => app.send(topics[name], { key, value, timestamp: millis(record, 'time') }), app);
      ends.push(app.cluster.offset({ topic: results.name, partition: 0 }, 'end'));
    }
    const output = ends.map(() => []);
    let index = 0;
    for (const result of app.read(results)) {
      while (result.offset >= ends[index]) index++;
      output[index].push(rowOf(result));
    }
    return output;
  } finally {
    await app.stop();
  }
}

function rowOf({ key, value: content, timestamp }) {
  const { value, ...more } = typeof content === 'object' && content !== null ? content : { value: content };
  return { key, value, time: timestamp, ...more };
}
