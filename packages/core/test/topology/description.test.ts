import { describe, expect, it } from 'vitest';
import { branch, count, deadLetter, json, keyBy, mapAsync, retryLater, text, to, topic, topology } from '../../src';
import { describePlan } from '../../src/topology/description';

const codecs = { key: text(), value: json<any>() };
const [payments, totals, large] = ['payments', 'totals', 'large'].map((name) => topic(name, codecs));

const ledger = topology(
  'ledger',
  ({ from }) => {
    const { big, rest } = branch(from(payments), { big: (payment) => payment.cents > 100 });
    big.pipe(
      mapAsync(async (payment) => payment),
      to(large),
    );
    rest.pipe(
      keyBy((payment) => payment.account, { name: 'by-account' }),
      count({ name: 'total' }),
      to(totals),
    );
  },
  { onError: deadLetter('dead') },
);

describe('the description of a plan', () => {
  const description = describePlan(ledger.plan());
  const labelOf = (id: string) => description.steps.find((step) => step.id === id)!.label;

  it('is plain JSON', () => {
    expect(JSON.parse(JSON.stringify(description))).toStrictEqual(description);
  });

  it('links the steps, also across a repartition', () => {
    const edges = description.edges.map(({ from, to, side, topic }) => [labelOf(from), side ?? topic, labelOf(to)]);
    expect(edges).toEqual([
      ['from payments', undefined, 'branch'],
      ['branch', 'big', 'mapAsync'],
      ['mapAsync', undefined, 'to large'],
      ['branch', undefined, 'by-account'],
      ['by-account', undefined, 'repartition by-account'],
      ['repartition by-account', undefined, 'total'],
      ['total', undefined, 'to totals'],
      ['repartition by-account', 'ledger.by-account.repartition', 'repartition by-account'],
    ]);
    expect(description.steps.filter(({ isAsync }) => isAsync).map(({ kind }) => kind)).toEqual(['mapAsync']);
  });

  it('names each store with its step and its changelog', () => {
    const stores = description.stores.map(({ step, ...store }) => ({ ...store, step: labelOf(step!) }));
    expect(stores).toEqual([{ name: 'total', part: 1, step: 'total', changelog: 'ledger.total.changelog' }]);
  });

  it('lists the store in which retries wait, which belongs to no step', () => {
    const onError = retryLater({ name: 'retries', delays: ['1s'] });
    const { stores } = describePlan(topology('app', ({ from }) => from(payments).pipe(to(large)), { onError }).plan());
    expect(stores).toEqual([{ name: 'retries', part: 0, changelog: 'app.retries.changelog' }]);
  });

  it('lists the topics by role', () => {
    expect(description.topics.map(({ role, name }) => `${role} ${name}`)).toEqual([
      'input payments',
      'output large',
      'output totals',
      'dead-letters dead',
      'repartition ledger.by-account.repartition',
      'changelog ledger.total.changelog',
      'starts ledger.starts',
    ]);
  });

  it('gives a topic that is read and written one ACL', () => {
    const { acls } = describePlan(topology('loop', ({ from }) => from(payments).pipe(to(payments))).plan());
    const own = acls.filter(({ name }) => name === 'payments');
    expect(own.map(({ operations }) => operations)).toEqual([expect.arrayContaining(['Read', 'Write'])]);
  });

  it.each([
    [/^orders\.eu-.*/, 'prefixed orders.eu-'],
    [/^orders?/, 'prefixed order'],
    [/^orders|refunds/, 'literal *'],
    [/^orders/i, 'literal *'],
    [/orders/, 'literal *'],
  ])('covers every topic that %s can match', (pattern, expected) => {
    const { acls } = describePlan(topology('app', ({ from }) => from(pattern, codecs).pipe(to(large))).plan());
    const reading = acls.filter(({ resource, operations }) => resource === 'topic' && operations.join() === 'Read');
    expect(reading.map(({ match, name }) => `${match} ${name}`)).toEqual([expected]);
  });
});
