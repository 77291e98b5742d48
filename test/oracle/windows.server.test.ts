import { isDeepStrictEqual } from 'node:util';
import type { Random } from '@rxactly/testing/simulator/random';
import { beforeAll, expect, test } from 'vitest';
import { askOracle, randomInput, type Row, runWithCrashes, type Scenario, seeded } from './differential';
import { byEndAndKey, modelWindows } from './window-model';

const COUNTS = { aggregate: 50, tumbling: 350, hopping: 400, sliding: 700, session: 600 };

function scenarioOf(op: string, random: Random): Scenario {
  const [span, grace] = [random.pick([1, 2, 5, 10, 10]), random.pick([0, 0, 1, 4, 15])];
  const mostDisorder = random.chance(0.5) ? grace : Infinity;
  const input = randomInput(random, { spans: [span, span, grace, span + grace], mostDisorder });
  if (op === 'aggregate') return { op, input };
  // The last record closes all windows but its own.
  input.push({ key: 'z', value: 'Z', time: 2000 });
  const shared = { op, grace, emit: random.pick(['updates', 'final']), input };
  // Kafka's own retention is a millisecond too short: it forgets a session in the last moment that it is open.
  if (op === 'session' && shared.emit === 'updates') return { ...shared, gap: span, retention: span + grace + 1 };
  if (op === 'session') return { ...shared, gap: span };
  // With Kafka's own retention, a new sliding window can miss an earlier record.
  if (op === 'sliding') return { ...shared, size: span, retention: 10 ** 9 };
  const emit = random.pick(['updates', 'final', 'suppress']);
  return { ...shared, emit, size: span, ...(op === 'hopping' && { advance: random.integer(1, span) }) };
}

const scenarios = Object.entries(COUNTS).flatMap(([op, count]) =>
  seeded(count, op, (random) => scenarioOf(op, random)),
);
let answers: Row[][][];
beforeAll(async () => void (answers = await askOracle(scenarios)));

/** Kafka Streams can update a sliding window twice for one record, and has another order before the first full size. */
function tidied({ op, emit, size, input }: Scenario, output: Row[][]): Row[][] {
  if (op !== 'sliding' || emit !== 'updates') return output;
  return output.map((rows, index) => {
    const once = rows.filter((row, at) => rows.findIndex((other) => isDeepStrictEqual(other, row)) === at);
    return input[index].time < size ? once.sort(byEndAndKey) : once;
  });
}

test.each(Object.keys(COUNTS))('%s agrees with Kafka Streams, and past its quirks with the model', async (op) => {
  let [records, compared] = [0, 0];
  for (const [index, scenario] of scenarios.entries()) {
    if (scenario.op !== op) continue;
    const ours = await runWithCrashes(scenario);
    const shown = JSON.stringify(scenario);
    const { output, comparable = ours.length } = op === 'aggregate' ? {} : modelWindows(scenario);
    if (output) {
      const results = ours.map((rows) => rows.filter(({ value }) => value !== null));
      expect(scenario.emit === 'updates' ? results.map((rows) => rows.sort(byEndAndKey)) : ours, shown).toEqual(output);
    }
    const [left, right] = [ours, answers[index]].map((all) => tidied(scenario, all).slice(0, comparable));
    expect(left, shown).toEqual(right);
    records += ours.length;
    compared += comparable;
  }
  expect(compared / records).toBeGreaterThan(0.75);
});
