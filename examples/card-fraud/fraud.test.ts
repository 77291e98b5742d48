import { type TestApp, testApp } from 'rxactly/testing';
import { afterEach, beforeEach, expect, it } from 'vitest';
import { accounts, alerts, cardFraud, payments } from './fraud';

let app: TestApp;
beforeEach(async () => {
  app = await testApp(cardFraud, { partitions: { 'card-payments': 4, accounts: 3 } });
  await app.send(accounts, { key: 'account-1', value: { holder: 'holder-1', limitCents: 1000 } });
});
afterEach(() => app.stop());

const pay = (card: string, cents: number, country = 'DE', account = 'account-1') =>
  app.send(payments, { key: card, value: { account, cents, country } });
const raised = () => app.read(alerts).map(({ value }) => value);

it('raises one alert for a burst over the limit, across crashes and with no later payment', async () => {
  const start = app.now();
  await pay('card-1', 600);
  await app.crash({ downFor: '4m' });
  await pay('card-1', 600);
  expect(raised()).toEqual([]);
  await app.advance('10m');
  await app.crash({ downFor: '1h' });
  expect(raised()).toMatchObject([
    { reason: 'over the limit', holder: 'holder-1', card: 'card-1', cents: 1200, start, end: start + 240_000 },
  ]);
});

it('leaves alone payments that are far apart, or on different cards', async () => {
  await pay('card-1', 600);
  await pay('card-2', 600, 'BR');
  await app.advance('6m');
  await pay('card-1', 600, 'FR');
  await app.advance('1h');
  expect(raised()).toEqual([]);
});

it('goes by the limit that the account has when the burst is over', async () => {
  await pay('card-1', 5000);
  await app.send(accounts, { key: 'account-1', value: { holder: 'holder-1', limitCents: 9000 } });
  await app.advance('1h');
  expect(raised()).toEqual([]);
});

it('reports a card that is in two countries at once, and one with no account', async () => {
  await pay('card-1', 1);
  await pay('card-1', 1, 'BR');
  await app.advance('1h');
  await pay('card-9', 1, 'DE', 'account-9');
  await app.advance('1h');
  expect(raised().sort((a, b) => a.start - b.start)).toMatchObject([
    { reason: 'several countries', countries: ['DE', 'BR'] },
    { reason: 'unknown account', holder: null },
  ]);
});
