import { mapAsync, to } from 'rxactly';
import { describe, expect, it } from 'vitest';
import { input, output, started, upTo, valuesIn } from './fixtures';

const record = (value) => ({ key: Buffer.from('k'), value: Buffer.from(JSON.stringify(value)), timestamp: 0 });

/** Restarts the app on a backlog that it has to fetch one record at a time. */
async function catchUp(app, partitions, values) {
  await app.stop();
  app.cluster.setFaults({ fetchedBatches: () => 1 });
  for (const to of partitions) for (const value of values(to)) app.cluster.append(to, [record(value)]);
  await app.restart();
  await app.advance('1s');
}

describe('a backlog', () => {
  it('of a hundred topics in one task is read to its end', async () => {
    const topics = upTo(100).map((n) => ({ ...input, name: `input-${n}` }));
    const app = await started(({ from }) => from(topics).pipe(to(output)));
    await catchUp(
      app,
      topics.map(({ name }) => ({ topic: name, partition: 0 })),
      () => upTo(4),
    );
    expect(valuesIn(app)).toHaveLength(400);
  });

  it('flows in one partition while a hundred others are stuck', async () => {
    const stuckBelow100 = mapAsync((value, { record }) => (record.partition < 100 ? new Promise(() => {}) : value), {
      concurrency: 1,
    });
    const app = await started(({ from }) => from(input).pipe(stuckBelow100, to(output)), {
      partitions: { input: 101 },
    });
    await catchUp(
      app,
      upTo(101).map((partition) => ({ topic: 'input', partition })),
      ({ partition }) => upTo(partition < 100 ? 67 : 200),
    );
    expect(valuesIn(app)).toEqual(upTo(200));
  });

  it('is not taken in without bound while the output is stalled', async () => {
    const app = await started(({ from }) => from(input).pipe(to(output)));
    app.cluster.setFaults({ request: ({ kind }) => (kind === 'Produce' ? { request: 'lost' } : undefined) });
    app.cluster.append(
      { topic: 'input', partition: 0 },
      upTo(1000).map(() => record('x'.repeat(100_000))),
    );
    await app.advance('2s');
    expect(app.status().inputs).toBeLessThan(600);
    app.cluster.setFaults({});
    await app.advance('30s');
    expect(app.read(output)).toHaveLength(1000);
  });
});
