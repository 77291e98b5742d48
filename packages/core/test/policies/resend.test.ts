import { describe, expect, it } from 'vitest';
import { compose, deadLetter, keyBy, map, scan } from '../../src';
import { resendLetters } from '../../src/policies/resend';
import { VirtualClock } from '../../src/time/virtual-clock';
import { dead, fail, input, keyed, numbered, output, rawInput, start, through, values } from './rig';

const letters = deadLetter('dead');
const broken = through(
  map(() => fail()),
  letters,
);
const mended = through(
  map((value) => value),
  letters,
);

/** Runs it beside the app, whose clock the cluster goes by. */
async function resend(app, name = 'resend') {
  let outcome;
  const sending = resendLetters('dead', app.cluster.client({ name }), new VirtualClock(app.now()));
  void Promise.allSettled([sending]).then((settled) => (outcome = settled));
  while (!outcome) await app.advance('1s');
  return sending;
}

describe('sending dead letters back', () => {
  it('puts each in its own partition as it was, and a second run sends nothing', async () => {
    const app = await start(broken, { partitions: { input: 3, dead: 2 } });
    await app.send(input, [...numbered(9, (n) => n), { value: 9, timestamp: 7, headers: { 'rxactly.step': 'x' } }]);
    const plain = () => app.read(rawInput).map(({ offset, ...record }) => record);
    const before = plain();
    await app.restart(mended);
    expect(await resend(app)).toEqual({ sent: 10, skipped: [] });
    expect(await resend(app)).toEqual({ sent: 0, skipped: [] });
    for (const record of before)
      expect(plain().filter(({ value }) => value.equals(record.value))).toEqual([record, record]);
    expect(values(app).sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });

  it('leaves a record that fails again for the next run', async () => {
    const app = await start(broken);
    await app.send(input, keyed('a', 1));
    expect((await resend(app)).sent).toBe(1);
    expect(values(app, dead)).toEqual([1, 1]);
    await app.restart(mended);
    await resend(app);
    expect(app.read(output)).toMatchObject([{ value: 1, headers: { entries: [] } }]);
  });

  it('goes on behind a repartition, without the steps before it', async () => {
    const summing = (reduce) =>
      through(
        compose(
          map((n) => 2 * n),
          keyBy(() => 'all', { name: 'all' }),
          scan(reduce, 0, { name: 'sum' }),
        ),
        letters,
      );
    const app = await start(
      summing(() => fail()),
      { partitions: 3 },
    );
    await app.send(input, keyed('a', 1, 2));
    await app.restart(summing((sum, n) => sum + n));
    await resend(app);
    expect(values(app)).toEqual([2, 6]);
  });

  it('passes over and reports a truncated letter, and a record that is no letter', async () => {
    const app = await start(broken);
    await app.send(input, keyed('a', 'x'.repeat(1_048_400), 1));
    await app.send(dead, keyed('a', 2));
    await app.restart(mended);
    expect(await resend(app)).toMatchObject({
      sent: 1,
      skipped: [{ reason: 'truncated', partition: 0, offset: 0 }, { reason: 'not a dead letter' }],
    });
    expect(values(app)).toEqual([1]);
  });

  it.each([
    ['Produce', { reply: 'lost' }, Infinity],
    ['EndTxn', { request: 'lost' }, Infinity],
    ['EndTxn', { reply: 'lost' }, Infinity],
    ['EndTxn', { request: 6000 }, 1],
  ])('sends each once when %s meets %j', async (kind, fault, attempts) => {
    const app = await start(broken, { partitions: 4 });
    await app.send(
      input,
      numbered(10, (n) => n),
    );
    await app.restart(mended);
    app.cluster.setFaults({
      request: (sent) =>
        sent.client === 'unlucky' && sent.kind === kind && sent.attempt <= attempts ? fault : undefined,
    });
    const first = await resend(app, 'unlucky').catch(() => 'failed');
    expect(first).toEqual(attempts === 1 ? { sent: 10, skipped: [] } : 'failed');
    await resend(app);
    expect(values(app).sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });

  it('sends each once when two runs overlap', async () => {
    const app = await start(broken, { partitions: 4 });
    await app.send(
      input,
      numbered(10, (n) => n),
    );
    await app.restart(mended);
    app.cluster.setFaults({
      request: ({ client, kind }) => (client === 'slow' && kind === 'EndTxn' ? { request: 2500 } : undefined),
    });
    const slow = resend(app, 'slow').catch(() => 'fenced');
    await app.advance('3s');
    expect((await resend(app)).sent).toBeLessThan(10);
    expect(await slow).toBe('fenced');
    expect(values(app).sort()).toEqual([0, 1, 2, 3, 4, 5, 6, 7, 8, 9]);
  });
});
