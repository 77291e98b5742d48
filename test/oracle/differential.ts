import { join } from 'node:path';
import { outputOf, startProgram } from '@rxactly/testing/servers/index';
import { Random } from '@rxactly/testing/simulator/random';
import type { TestApp } from 'rxactly/testing';
import { runScenario } from './run-scenario.js';

export interface InputRecord {
  topic?: 'a' | 'b';
  key: string | null;
  value: string | null;
  time: number;
}

export interface Row extends Omit<InputRecord, 'topic'> {
  start?: number;
  end?: number;
}

export interface Scenario {
  op: string;
  input: InputRecord[];
  [field: string]: any;
}

/** `RXACTLY_ORACLE_ROUND=2` runs other scenarios than the usual ones. */
const ROUND = Number(process.env.RXACTLY_ORACLE_ROUND ?? 0);

export function seeded<T>(count: number, purpose: string, make: (random: Random) => T): T[] {
  return Array.from({ length: count }, (_, index) => make(new Random(ROUND * count + index, purpose)));
}

/** What Kafka Streams gives for each record of each scenario. One call starts one JVM, so ask for many at once. */
export async function askOracle(scenarios: readonly Scenario[]): Promise<Row[][][]> {
  const input = scenarios.map((scenario) => `${JSON.stringify(scenario)}\n`).join('');
  const lines = await outputOf('The oracle', startProgram(join(import.meta.dirname, 'oracle'), [], input));
  const answers = lines.trimEnd().split('\n');
  return scenarios.map((scenario, index) => {
    const { output, error } = JSON.parse(answers[index]);
    if (error) throw new Error(`The oracle refused ${JSON.stringify(scenario)}: ${error}`);
    return output;
  });
}

/** What rxactly gives, while it crashes now and then: between two records, or with one's results not yet committed. */
export function runWithCrashes(scenario: Scenario, chance = 0.06): Promise<Row[][]> {
  const random = new Random(0, JSON.stringify(scenario));
  return runScenario(scenario, async (send: () => Promise<void>, app: TestApp) => {
    if (!random.chance(chance)) return send();
    if (random.chance(0.5))
      app.cluster.setFaults({ request: ({ kind }) => (kind === 'EndTxn' ? { request: 'lost' } : undefined) });
    await send();
    app.cluster.setFaults({});
    await app.crash();
  });
}

export interface InputShape {
  /** Distances in time that matter to the operator, such as a size. Records often lie that far apart, or 1 ms off. */
  readonly spans: readonly number[];
  /** How far a record may be behind the latest. */
  readonly mostDisorder: number;
  readonly topics?: readonly ('a' | 'b')[];
}

/** Records with disorder, ties, nulls and jumps. Their values are A, B, C and so on, so a result shows what it holds. */
export function randomInput(random: Random, { spans, mostDisorder, topics }: InputShape): InputRecord[] {
  const keys = ['k', 'j', 'm'].slice(0, random.integer(1, 3));
  const longest = Math.max(2, ...spans);
  const distance = () =>
    random.chance(0.4) ? Math.max(0, random.pick(spans) + random.integer(-1, 1)) : random.integer(0, longest >> 1);
  let latest = random.pick([0, 0, longest, 1000]);
  return Array.from({ length: random.integer(4, 14) }, (_, index) => {
    const behind = Math.min(distance() + (random.chance(0.3) ? distance() : 0), mostDisorder, latest);
    const time = random.chance(0.4) ? latest - behind : (latest += random.chance(0.05) ? 5 * longest : distance());
    return {
      ...(topics && { topic: random.pick(topics) }),
      key: random.chance(0.03) ? null : random.pick(keys),
      value: random.chance(0.04) ? null : String.fromCharCode(65 + index),
      time,
    };
  });
}
