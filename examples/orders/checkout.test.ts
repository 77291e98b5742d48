import { bytes, text, topic } from 'rxactly';
import { testApp } from 'rxactly/testing';
import { expect, it, onTestFinished } from 'vitest';
import { shop } from './checkout';
import { FlakyPayments } from './payment-service';

// testApp calls no registry.
const { checkout, orders, receipts, deadLetters } = shop('shop', 'http://localhost:8081');
const dead = topic(deadLetters, { key: text(), value: bytes() });
const order = (key: string, id: string, card: string) => ({ key, value: { id, card, cents: 100n, currency: 'EUR' } });

async function start() {
  const payments = new FlakyPayments();
  const app = await testApp(checkout, { deps: { payments } });
  onTestFinished(() => app.stop());
  const paid = () => app.read(receipts).map(({ value }) => value.order);
  const attemptsOfDead = () => app.read(dead).map(({ headers }) => headers.get('rxactly.attempts'));
  return { app, payments, paid, attemptsOfDead };
}

it("charges once when an answer is lost, and keeps that customer's orders in order", async () => {
  const { app, payments, paid } = await start();
  await app.send(orders, [order('a', 'a1', 'answer-is-lost'), order('a', 'a2', 'good'), order('b', 'b1', 'good')]);
  expect(paid()).toEqual(['b1']);
  await app.crash({ downFor: '10s' });
  expect(paid()).toEqual(['b1', 'a1', 'a2']);
  expect(payments.charges.size).toBe(3);
});

it('sets a declined order aside at once, and one that keeps failing after its last retry', async () => {
  const { app, paid, attemptsOfDead } = await start();
  await app.send(orders, [order('a', 'a1', 'bank-is-down'), order('a', 'a2', 'good'), order('b', 'b1', 'expired')]);
  await app.advance('11m');
  expect([paid(), attemptsOfDead()]).toEqual([[], ['1']]);
  await app.advance('10s');
  expect([paid(), attemptsOfDead()]).toEqual([['a2'], ['1', '4']]);
});
