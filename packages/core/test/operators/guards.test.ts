import { describe, expect, it } from 'vitest';
import { dropStale, json, stateMachine, text, to, topic } from '../../src';
import { crashDuring, input, keyed, start, through, valuesOf } from './durable-rig';

describe('dropStale', () => {
  const byIndex = (versions: unknown[]) =>
    dropStale({ name: 'newest', by: (index: number) => versions[index] as number });

  it('drops versions that are not newer, per key and across crashes', async () => {
    const app = await start(dropStale({ name: 'newest', by: (version: number) => version }));
    await crashDuring(app, () => app.send(input, keyed('a', 0, 0, 3, 2)));
    await app.send(input, [...keyed('a', 3, 4), ...keyed('b', 1)]);
    expect(valuesOf(app)).toEqual([0, 3, 4, 1]);
    expect(app.store('newest').get('a')).toBe(4);
  });

  it('compares numbers, dates and BigInts exactly', async () => {
    const app = await start(byIndex([5, 5n, new Date(6), 2n ** 60n, 2n ** 60n + 1n, 2n ** 60n]));
    await app.send(input, keyed('a', 0, 1, 2, 3, 4, 5));
    expect(valuesOf(app)).toEqual([0, 2, 3, 4]);
  });

  it.each([undefined, '10', NaN, new Date(NaN), 2 ** 53])('refuses a version of %o', async (version) => {
    const app = await start(byIndex([version]));
    await expect(app.send(input, keyed('a', 0))).rejects.toThrow('The version');
  });
});

describe('stateMachine', () => {
  const rejected = topic('rejected', { key: text(), value: json() });
  const common = { name: 'invoice', event: (event: string) => event, illegal: to(rejected) };
  const invoice = () =>
    stateMachine({
      ...common,
      initial: 'unpaid',
      transitions: { unpaid: { pay: 'paid' }, paid: { refund: 'unpaid' } },
    });

  it('applies legal transitions, and sends each of the others aside once', async () => {
    const app = await start(invoice());
    await crashDuring(app, () => app.send(input, keyed('a', 'refund', 'pay', 'pay', 'constructor')));
    expect(valuesOf(app)).toEqual([{ from: 'unpaid', to: 'paid', value: 'pay' }]);
    expect(valuesOf(app, rejected)).toEqual([
      { state: 'unpaid', value: 'refund' },
      { state: 'paid', value: 'pay' },
      { state: 'paid', value: 'constructor' },
    ]);
    expect(app.store('invoice').get('a')).toBe('paid');
  });

  it('stops at a state that a deploy removed, until it is migrated', async () => {
    const app = await start(invoice());
    await app.send(input, keyed('a', 'pay'));
    const renamed = { ...common, initial: 'open', transitions: { open: {}, settled: { refund: 'open' } } } as const;
    await app.restart(through(stateMachine(renamed)));
    await expect(app.send(input, keyed('a', 'refund'))).rejects.toThrow('has no state "paid" any more');
    await app.restart(through(stateMachine({ ...renamed, version: 2, migrate: () => 'settled' as const })));
    expect(valuesOf(app).at(-1)).toEqual({ from: 'settled', to: 'open', value: 'refund' });
  });

  it('refuses a misspelt state, and a machine that would drop illegal records in silence', () => {
    const options = { ...common, initial: 'a', transitions: { a: {} } };
    expect(() => stateMachine({ ...options, transitions: { a: { go: 'b' } } } as never)).toThrow('state "b"');
    expect(() => stateMachine({ ...options, illegal: undefined } as never)).toThrow('needs a pipe for illegal');
  });
});
