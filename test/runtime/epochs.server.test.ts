import { batchesOf } from '@rxactly/core/records/raw-record';
import { sharedBrokers } from '@rxactly/testing/servers';
import { expect } from 'vitest';
import { counting, ledger } from './ledger';
import { testOn } from './scene';

const test = testOn(() => ({ brokers: sharedBrokers() }));
/** Kafka counts a producer id's epochs in 16 bits, keeps the last for itself, and then gives out another id. */
const LAST_EPOCH = 32_766;

test('an app goes on past the last epoch of its producer id', { timeout: 600_000 }, async ({ scene }) => {
  await scene.create(1);
  const open = () => scene.cluster.log.producer(`${scene.name}.only`, 60_000);
  const identityOf = (producer: unknown) => (producer as { identity: Record<string, number> }).identity;
  const runApp = async () => {
    await scene.send(50);
    await scene.runThrough(ledger(scene.name, counting()), { instance: 'only' });
  };
  const forged = batchesOf({ topic: scene.output, partition: 0 }, [
    { key: Buffer.from('zombie'), value: Buffer.from('{"id":-1}'), timestamp: Date.now() },
  ]);

  await runApp();
  let zombie = await open();
  const { producerId } = identityOf(zombie);
  while (identityOf(zombie).producerEpoch < LAST_EPOCH) zombie = await open();
  // The hardest case: a transaction is open in the very last epoch, and has to be aborted by the next id's start.
  await zombie.produce(forged);
  await runApp();
  await expect(zombie.end('commit')).rejects.toMatchObject({ kind: 'fenced' });
  await runApp();

  expect(identityOf(await open()).producerId).not.toBe(producerId);
  await scene.expectExactlyOnce();
});
