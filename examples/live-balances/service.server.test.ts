import { sharedBrokers } from '@rxactly/testing/servers';
import { expect, onTestFinished } from 'vitest';
import { hasChromium, launchChromium } from '../../packages/monitor/test/support/chromium';
import { testOn, until } from '../../test/runtime/scene';
import { ledgerNamed } from './ledger';
import { service } from './service';

const test = testOn(() => ({ brokers: sharedBrokers() }));

async function started(scene, port = 0) {
  const ledger = ledgerNamed(scene.name);
  for (const { name } of [ledger.payments, ledger.balances]) await scene.createTopic(name, 2);
  const server = await service(await scene.run(ledger.processor), ledger);
  onTestFinished(() => server.close());
  const url = await server.listen({ port, host: '127.0.0.1' });
  const get = async (path: string) => (await fetch(url + path)).text();
  const pay = async (payment: object) => {
    const headers = { 'content-type': 'application/json' };
    return (await fetch(`${url}/payments`, { method: 'POST', headers, body: JSON.stringify(payment) })).status;
  };
  return { server, url, get, pay };
}

test('counts a repeated payment once, and serves the balance and the metrics', async ({ scene }) => {
  const { url, get, pay } = await started(scene);
  const first = { id: 'p1', account: 'a', cents: 500 };
  const answers = [await pay(first), await pay(first), await pay({ ...first, id: 'p2' }), await pay({ cents: 0.5 })];
  expect(answers).toEqual([202, 202, 202, 400]);
  await until(async () => expect(JSON.parse(await get('/balances/a'))).toEqual({ cents: 1000, payments: 2 }));
  await until(async () => expect((await fetch(`${url}/balances/nobody`)).status).toBe(404));
  expect(await get('/ops/metrics')).toMatch(/^rxactly_duplicates_dropped_total.* 1$/m);
  expect(await get('/ops/')).toContain(`<h1>${scene.name}</h1>`);
});

test.runIf(hasChromium)('a browser sees balances change, also across a restart of the service', async ({ scene }) => {
  const { server, url, pay } = await started(scene);
  await pay({ id: 'p1', account: '<b>a</b>', cents: 500 });
  const browser = await launchChromium();
  onTestFinished(() => browser.close(), 60_000);
  const page = await browser.newPage();
  const untilShown = (...cells: string[]) =>
    until(async () => expect(await page.locator('td').allTextContents()).toEqual(cells));
  await page.goto(url);
  await untilShown('<b>a</b>', '500', '1');

  await page.getByLabel('Account').fill('<b>a</b>');
  await page.getByRole('button', { name: 'Pay' }).click();
  await untilShown('<b>a</b>', '750', '2');

  await server.close();
  const next = await started(scene, Number(new URL(url).port));
  await until(async () => expect(await next.pay({ id: 'p3', account: '<b>a</b>', cents: -50 })).toBe(202));
  await untilShown('<b>a</b>', '700', '3');
});
