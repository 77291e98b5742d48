import { testApp } from 'rxactly/testing';
import { expect, it, onTestFinished } from 'vitest';
import { bankNamed } from './bank';
import { demo, type Venue } from './demo';
import { embeddedVenue } from './embedded-venue';

const bank = bankNamed('bank');

async function balancesAfter(...transfers: [id: string, cents: number][]) {
  const app = await testApp(bank.processor, { partitions: 4 });
  onTestFinished(() => app.stop());
  await app.send(bank.credits, { key: 'payer', value: { id: 'opening', cents: 100 } });
  for (const [id, cents] of transfers) {
    await app.send(bank.transfers, { key: 'payer', value: { id, payee: 'payee', cents } });
    await app.crash();
  }
  return ['payer', 'payee'].map((account) => app.store('balances').get(account));
}

async function passesDemo(tamper: (ledger: Awaited<ReturnType<Venue['ledgerWhen']>>) => typeof ledger) {
  const venue = await embeddedVenue(bank);
  onTestFinished(() => venue.close());
  return demo(bank, { ...venue, ledgerWhen: (isComplete) => venue.ledgerWhen(isComplete).then(tamper) }, () => {});
}

it('counts a repeated request once', async () => {
  expect(await balancesAfter(['one', 30], ['one', 30], ['two', 70])).toEqual([0, 100]);
});

it('refuses an overdraft, and an amount that is not a positive number of cents', async () => {
  expect(await balancesAfter(['one', 101], ['two', -5], ['three', 0.5])).toEqual([100, undefined]);
});

it('keeps the sum of all balances through crashes', async () => {
  expect(await passesDemo((ledger) => ledger)).toBe(true);
});

it('fails the demo if an entry is lost or doubled', async () => {
  expect(await passesDemo((ledger) => ledger.slice(0, -1))).toBe(false);
  expect(await passesDemo((ledger) => [...ledger, ledger.at(-1)!])).toBe(false);
});
