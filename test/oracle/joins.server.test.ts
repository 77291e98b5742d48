import type { Random } from '@rxactly/testing/simulator/random';
import { beforeAll, expect, test } from 'vitest';
import { askOracle, randomInput, type Row, runWithCrashes, type Scenario, seeded } from './differential';
import { allPairs, inOrder, isPair, modelForeignKeyJoin, modelStreamJoin, tableOf } from './join-model';

const COUNTS = {
  'stream-stream-join': 900,
  'stream-table-join': 150,
  'table-table-join': 300,
  'foreign-key-join': 450,
  'table-aggregate': 200,
};
const topics = ['a', 'b'] as const;

function streamsOf(random: Random): Scenario {
  const [before, after, grace] = [
    random.pick([0, 1, 3, 10]),
    random.pick([0, 1, 3, 10]),
    random.pick([0, 0, 1, 4, 15]),
  ];
  const mostDisorder = random.chance(0.5) ? grace : Infinity;
  const input = randomInput(random, { spans: [before, after, before + after + grace, grace], mostDisorder, topics });
  // The last record ends every wait.
  input.push({ topic: 'a', key: 'z', value: 'Z', time: 5000 });
  return { op: 'stream-stream-join', type: random.pick(['inner', 'left', 'outer']), before, after, grace, input };
}

function tablesOf(op: string, random: Random): Scenario {
  const hasTwo = op !== 'table-aggregate';
  const refers = op === 'foreign-key-join' || !hasTwo;
  const input = randomInput(random, { spans: [5], mostDisorder: Infinity, topics: hasTwo ? topics : undefined });
  for (const record of input) {
    if (random.chance(0.2)) record.value = null;
    else if (!refers) continue;
    else if (random.chance(record.topic === 'b' ? 0.02 : 0.12)) record.value = '';
    else if (record.topic !== 'b') record.value = random.pick(['k', 'k', 'j', 'm']) + random.pick(['1', '2', '3']);
  }
  const types = op === 'table-table-join' ? ['inner', 'left', 'outer'] : ['inner', 'left'];
  return { op, ...(hasTwo && { type: random.pick(types) }), input };
}

const scenarios = Object.entries(COUNTS).flatMap(([op, count]) =>
  seeded(count, op, (random) => (op === 'stream-stream-join' ? streamsOf(random) : tablesOf(op, random))),
);
let answers: Row[][][];
beforeAll(async () => void (answers = await askOracle(scenarios)));

async function* runsOf(op: string) {
  for (const [index, scenario] of scenarios.entries()) {
    if (scenario.op !== op) continue;
    yield { scenario, ours: await runWithCrashes(scenario), theirs: answers[index], shown: JSON.stringify(scenario) };
  }
}

test.each(['stream-table-join', 'table-table-join', 'table-aggregate'])('%s agrees with Kafka Streams', async (op) => {
  let results = 0;
  for await (const { ours, theirs, shown } of runsOf(op)) {
    expect(ours, shown).toEqual(theirs);
    results += ours.flat().length;
  }
  expect(results).toBeGreaterThan(COUNTS[op]);
});

test('a foreign-key join agrees with Kafka Streams until a right row is empty, and always with the model', async () => {
  for await (const { scenario, ours, theirs, shown } of runsOf('foreign-key-join')) {
    const empty = scenario.input.findIndex(({ topic, value }) => topic === 'b' && value === '');
    const comparable = empty < 0 ? ours.length : empty;
    expect(ours.slice(0, comparable), shown).toEqual(theirs.slice(0, comparable));
    expect(tableOf(ours.flat()), shown).toEqual(modelForeignKeyJoin(scenario));
  }
});

/** With no reach one way, Kafka Streams forgets a record a millisecond early. That shows if its side is right there. */
function meetsTheBound({ before, after, grace, input }: Scenario): boolean {
  return input.some(
    (one) =>
      (one.topic === 'a' ? before : after) === 0 &&
      input.some(({ topic, time }) => topic === one.topic && time === one.time + before + after + grace),
  );
}

test('a join of two streams agrees with Kafka Streams, and past its quirks with the model', async () => {
  let [compared, complete] = [0, 0];
  for await (const { scenario, ours, theirs, shown } of runsOf('stream-stream-join')) {
    expect(ours.map(inOrder), shown).toEqual(modelStreamJoin(scenario).map(inOrder));
    const times = scenario.input.map(({ time }) => time);
    if (times.every((time, index) => time >= Math.max(...times.slice(0, index)) - scenario.grace)) {
      expect(inOrder(ours.flat().filter(isPair)), shown).toEqual(inOrder(allPairs(scenario)));
      complete++;
    }
    if (meetsTheBound(scenario)) continue;
    compared++;
    const pairsOf = (output: Row[][]) => output.map((rows) => rows.filter(isPair));
    expect(pairsOf(ours), shown).toEqual(pairsOf(theirs));

    // Kafka Streams may put off a record with no partner, and a late partner then cancels it.
    const paired = ours.flat().flatMap((row) => (isPair(row) ? row.value!.split('|') : []));
    const [own, other] = [ours, theirs].map((output) => output.flat().filter((row) => !isPair(row)));
    const cancelled = own.filter(
      ({ value }) => paired.some((one) => value!.includes(one)) && !other.some((row) => row.value === value),
    );
    expect(inOrder(own), shown).toEqual(inOrder([...other, ...cancelled]));
  }
  expect(compared).toBeGreaterThan(COUNTS['stream-stream-join'] / 2);
  expect(complete).toBeGreaterThan(COUNTS['stream-stream-join'] / 3);
});
