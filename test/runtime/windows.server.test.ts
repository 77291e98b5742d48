import { sharedBrokers } from '@rxactly/testing/servers';
import { json, keyBy, setTimestamp, text, to, topic, topology, tumbling, windowed } from 'rxactly';
import { expect } from 'vitest';
import { testOn, until } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));

test('windows behind a repartition count a whole backlog, past a date years ahead, and close when it is over', async ({
  scene,
}) => {
  const [PARTITIONS, WINDOWS, PER_WINDOW] = [3, 10, 1000];
  await scene.create(PARTITIONS);
  const first = Math.floor(Date.now() / 1000) * 1000 - 3_600_000;
  const times = Array.from({ length: WINDOWS * PER_WINDOW }, (_, index) => first + index);
  times.splice(5, 0, first + 10 * 365 * 86_400_000);
  for (let partition = 0; partition < PARTITIONS; partition++) {
    const messages = times.map((time) => ({ partition, value: String(time) }));
    await scene.cluster.producer.send({ topic: scene.input, messages });
  }

  const input = topic(scene.input, { key: text(), value: json<number>() });
  const output = topic(scene.output, { key: text(), value: json() });
  const counting = topology(scene.name, ({ from }) =>
    from(input).pipe(
      setTimestamp((time) => time),
      keyBy(() => 'all', { name: 'together' }),
      windowed(tumbling('1s'), {
        name: 'seconds',
        grace: 0,
        seed: 0,
        reduce: (count) => count + 1,
        emit: 'final',
        idleTimeout: 200,
      }),
      to(output),
    ),
  );
  const app = await scene.run(counting);
  const results: unknown[] = [];
  app.observe(output, { startAt: 'earliest' }).subscribe(({ value }) => results.push(value));

  await until(() => expect(results).toHaveLength(WINDOWS));
  const starts = Array.from({ length: WINDOWS }, (_, index) => first + index * 1000);
  expect(results).toEqual(starts.map((start) => ({ start, end: start + 1000, value: PARTITIONS * PER_WINDOW })));
  expect(scene.warnings).toContainEqual(expect.stringContaining('maxAhead'));
});
