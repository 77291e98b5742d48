import { batchesOf } from '@rxactly/core/records/raw-record';
import { sharedBrokers } from '@rxactly/testing/servers';
import { randomBytes } from 'node:crypto';
import { expect, onTestFinished, test } from 'vitest';
import { kafkaLog } from '../src';
import { compress } from '../src/batches/compress';
import { connect } from '../src/run';
import { quiet, sceneOn } from './scene';

const COMPRESSIONS = ['gzip', 'snappy', 'lz4', 'zstd'] as const;

test.each(COMPRESSIONS)('a broker takes a batch in %s, and it reads back the same', async (compression) => {
  const log = kafkaLog({ brokers: sharedBrokers() }, quiet, compression);
  onTestFinished(() => log.close());
  // Only compressed does the batch fit.
  const scene = await sceneOn(log, { config: { 'max.message.bytes': '200000' } });
  const values = Array.from({ length: 5000 }, (_, index) => `${index}: ${'é, and much the same '.repeat(6)}`);
  const batches = scene.records(values);
  expect(batches[0].end - batches[0].start).toBeGreaterThan(600_000);
  const producer = await scene.producer();
  await producer.produce([...batches, ...scene.records(['small'])]);
  await producer.end('commit');
  expect(await scene.committed()).toEqual([...values, 'small']);
});

test('a batch that would grow is left as it is', async () => {
  const [batch] = batchesOf({ topic: 't', partition: 0 }, [{ value: randomBytes(5000), timestamp: 0 }]);
  for (const compression of COMPRESSIONS) expect(await compress(batch, compression)).toBe(batch);
});

test('an unknown compression is refused', async () => {
  await expect(connect({ kafka: { brokers: sharedBrokers() }, compression: 'brotli' as never })).rejects.toThrow(
    /compression must be/,
  );
});
