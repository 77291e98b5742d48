import { AssertionError } from 'node:assert';
import { expect, it } from 'vitest';
import type { SimulationError } from '../../src';
import { weakenings } from './weakenings';
import { workloads } from './workloads';

const { stateless } = workloads;
const failureOf = (seed: number) =>
  stateless({ seeds: [seed] }).then(
    () => undefined,
    (error: SimulationError) => error,
  );

/** An instance that notices something and stops is a failure too, but not yet a wrong result. */
async function firstWrongResult() {
  for (let seed = 1; seed <= 1000; seed++) {
    const failure = await failureOf(seed);
    if (failure?.cause instanceof AssertionError) return failure;
  }
  return expect.unreachable('No seed gave a wrong result.');
}

it.each(Object.entries(weakenings))('catches a log without %s', { timeout: 300_000 }, async (_, weaken) => {
  const undo = weaken();
  let found, replayed;
  try {
    found = await firstWrongResult();
    replayed = await failureOf(found.seed);
  } finally {
    undo();
  }
  expect(found.message).toContain(`seeds: [${found.seed}]`);
  expect([replayed?.message, replayed?.events]).toEqual([found.message, found.events]);
  expect(await failureOf(found.seed)).toBeUndefined();
});
