// Reads the oracle's scenarios and writes its results, one JSON line each, but runs them on rxactly. Build first.
import { createInterface } from 'node:readline';
import { runScenario } from './run-scenario.js';

for await (const line of createInterface({ input: process.stdin, crlfDelay: Infinity })) {
  try {
    console.log(JSON.stringify({ output: await runScenario(JSON.parse(line)) }));
  } catch (error) {
    console.log(JSON.stringify({ error: error.message }));
  }
}
