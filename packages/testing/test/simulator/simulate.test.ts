import { filter, map, mapAsync, type Operator, perRecord, scan, to, topology } from '@rxactly/core';
import { delay } from 'rxjs';
import { describe, expect, it } from 'vitest';
import { simulate, SimulationError } from '../../src';
import { input, output, sendIds, workloads } from './workloads';

const through = (step: Operator<string, number, string, unknown>) =>
  topology('app', ({ from }) => from(input).pipe(step, to(output)));

describe('simulate', () => {
  it('passes a sound topology by comparing it with a run with no faults', async () => {
    const sums = topology('sums', ({ from }) =>
      from(input).pipe(
        perRecord(delay(20)),
        scan((sum, id) => sum + id, 0, { name: 'sum' }),
        to(output),
      ),
    );
    const { seeds, faults } = await simulate(sums, { input: sendIds, seeds: 10 });
    expect(seeds).toBe(10);
    expect(faults.crash).toBeGreaterThan(0);
  });

  it('catches outputs that depend on a closure', async () => {
    const forgetful = topology('forgetful', ({ from }) => {
      let count = 0;
      from(input).pipe(
        map(() => ++count),
        to(output),
      );
    });
    const simulation = simulate(forgetful, { input: sendIds, partitions: 1 });
    await expect(simulation).rejects.toThrow(/Topic "output", key '\w': the value '\d+' is/);
  });

  it('catches state that depends on a closure', async () => {
    const forgetful = topology('forgetful', ({ from }) => {
      let count = 0;
      from(input).pipe(
        scan(() => ++count, 0, { name: 'count' }),
        filter(() => false),
      );
    });
    await expect(simulate(forgetful, { input: sendIds, partitions: 1 })).rejects.toThrow('Store "count" has');
  });

  it('shows that a call can be made twice, under one idempotency key', async () => {
    let keys: string[];
    let repeats = 0;
    const paying = topology<{ pay(key: string): Promise<void> }>('paying', ({ from, deps }) =>
      from(input).pipe(mapAsync((_, { idempotencyKey }) => deps.pay(idempotencyKey))),
    );
    await simulate(paying, {
      seeds: 10,
      input: sendIds,
      deps: ({ sleep }) => ((keys = []), { pay: (key) => sleep(keys.push(key) % 50) }),
      check({ sent }) {
        expect(new Set(keys).size).toBe(sent(input).length);
        repeats += keys.length - sent(input).length;
      },
    });
    expect(repeats).toBeGreaterThan(0);
  });

  it('reports a step that fails, and one that never ends', async () => {
    const options = { input: sendIds, seeds: [7] };
    const failure = await simulate(through(map(() => JSON.parse('{'))), options).catch((error) => error);
    expect(failure).toBeInstanceOf(SimulationError);
    expect(failure).toMatchObject({ seed: 7, message: expect.stringContaining('Step "map" of "app" failed') });
    await expect(simulate(through(mapAsync(() => new Promise(() => {}))), options)).rejects.toThrow('No progress');
  });

  it.each(Object.entries(workloads))('replays a seed of the %s topology request for request', async (_, run) => {
    const traceOf = async (seed: number) => {
      const lines: string[] = [];
      await run({ seeds: [seed], trace: (line) => lines.push(line) });
      return lines;
    };
    const [first, again, other] = await Promise.all([traceOf(3), traceOf(3), traceOf(4)]);
    expect(again).toEqual(first);
    expect(other).not.toEqual(first);
  });

  it('refuses a run that could show nothing', async () => {
    const app = through(map((id) => id));
    await expect(simulate(app, { input: sendIds, seeds: [] })).rejects.toThrow('at least one seed');
    await expect(simulate(app, { input() {} })).rejects.toThrow('sent nothing');
    await expect(simulate(app, { input: sendIds, seed: 3 } as never)).rejects.toThrow('has no option "seed"');
  });
});
