import { NestFactory } from '@nestjs/core';
import { sharedBrokers } from '@rxactly/testing/servers';
import { join } from 'node:path';
import { expect, onTestFinished } from 'vitest';
import { type Scene, testOn, until } from '../../test/runtime/scene';
import { LedgerModule } from './ledger.module';

const test = testOn(() => ({ brokers: sharedBrokers() }));

async function serve({ name, kafka, folder }: Scene, stateFolder: string) {
  const module = LedgerModule.forRoot({ name, kafka, stateDir: join(folder, stateFolder) });
  const nest = await NestFactory.create(module, { logger: false, abortOnError: false });
  onTestFinished(() => nest.close());
  await nest.listen(0, '127.0.0.1');
  const url = `${await nest.getUrl()}/accounts`;
  const headers = { 'content-type': 'application/json' };
  return {
    nest,
    get: (account: string) => fetch(`${url}/${account}`),
    pay: async (account: string, cents: unknown) =>
      (await fetch(`${url}/${account}/payments`, { method: 'POST', headers, body: JSON.stringify({ cents }) })).status,
  };
}

test('payments over HTTP become balances, which outlive the application', async ({ scene }) => {
  await Promise.all(['payments', 'balances'].map((topic) => scene.createTopic(`${scene.name}-${topic}`, 1)));
  const first = await serve(scene, 'first');
  expect([await first.pay('ann', 1000), await first.pay('ann', '5'), await first.pay('ann', 500)]).toEqual([
    202, 400, 202,
  ]);
  await until(async () => expect(await (await first.get('ann')).json()).toEqual({ cents: 1485 }));
  expect((await first.get('bob')).status).toBe(404);
  await first.nest.close();
  expect((await scene.admin.describeGroups([scene.name])).groups[0].members).toEqual([]);

  const second = await serve(scene, 'second');
  await second.pay('ann', 100);
  await until(async () => expect(await (await second.get('ann')).json()).toEqual({ cents: 1584 }));
});

test('the application does not start without its topics', async ({ scene }) => {
  await expect(serve(scene, 'only')).rejects.toThrow('The cluster has no topic');
});
