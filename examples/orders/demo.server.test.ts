import { sharedBrokers, startSchemaRegistry, type TestSchemaRegistry } from '@rxactly/testing/servers/index';
import { afterAll, beforeAll, expect, it } from 'vitest';
import { demo } from './demo';

let registry: TestSchemaRegistry;
beforeAll(async () => void (registry = await startSchemaRegistry()));
afterAll(() => registry?.stop());

it('reads both versions of an order, retries, sets aside and sends back, and charges each order once', async () => {
  const lines: string[] = [];
  await demo(sharedBrokers(), registry.url, (line) => lines.push(line));
  expect(lines).toEqual([
    'paid b1: 2000 EUR, attempt 1',
    'paid a1: 1000 EUR, attempt 2',
    'paid a2: 5000000000 JPY, attempt 1',
    expect.stringMatching(/^dead customer-c, attempt 1: /),
    'dead customer-d, attempt 1: Declined: the card has expired.',
    "dead customer-e, attempt 3: 502: the card's bank does not answer.",
    'The bank is back, and 3 dead letters were sent back.',
    'paid e1: 500 USD, attempt 1',
    'Charged: a1, a2, b1, e1',
  ]);
});
