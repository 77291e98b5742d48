import { OutageError, topology } from 'rxactly';
import { describe, expect, it } from 'vitest';
import { type Payment, payments, rig, until } from '../support/rig';
import type { SqlSystem } from './system';

export function inboxSuite(system: SqlSystem) {
  const { db, backend, query } = system;

  async function scene(keep: `${number}d` | number = '1d') {
    const r = rig();
    return { ...r, books: await system.accounts(r), inbox: db.inbox({ name: r.name, keep }) };
  }

  describe('an inbox', () => {
    it('runs the handler for one of many callers at once, and gives them all its result', async () => {
      const { inbox, books } = await scene();
      const result = { at: new Date(5), big: 2n ** 70n };
      const call = () => inbox.once('order-1', (tx) => books.add(tx, 'a', 5).then(() => result));
      const answers = await Promise.all(Array.from({ length: 20 }, call));
      expect(answers.filter(({ isRepeat }) => !isRepeat)).toHaveLength(1);
      expect(answers.map((answer) => answer.result)).toEqual(Array(20).fill(result));
      expect(await books.totals()).toEqual({ a: 5 });
    });

    it('lets a waiting caller in when the first one fails', async () => {
      const { inbox, books } = await scene();
      let calls = 0;
      const call = () =>
        inbox.once(7, async (tx) => {
          await books.add(tx, 'a', 5);
          if (++calls === 1) throw new Error('Declined.');
        });
      const outcomes = await Promise.allSettled([call(), call(), call(), call()]);
      const seen = outcomes.map((one) => (one.status === 'fulfilled' ? one.value.isRepeat : one.reason.message));
      expect(seen.sort()).toEqual(['Declined.', false, true, true]);
      expect(await books.totals()).toEqual({ a: 5 });
    });

    it('tells ids apart exactly, and refuses those that it could not', async () => {
      const { inbox } = await scene();
      const ids = ['a', 'A', 'á', 'a ', 'a\0', 'x'.repeat(5000) + 1, 'x'.repeat(5000) + 2];
      for (const id of ids) expect(await inbox.once(id, () => null)).toEqual({ isRepeat: false, result: null });
      for (const id of ['', undefined, 2 ** 53, '\ud800', {}])
        await expect(inbox.once(id as string, () => {})).rejects.toThrow(/An id must be/);
    });

    it('answers a retry after a lost commit as a repeat', async () => {
      const { inbox, books } = await scene();
      const call = () =>
        inbox.once('id', async (tx) => {
          await books.add(tx, 'a', 5);
          void backend.wire().next(backend.commit, 'lose-reply');
        });
      await expect(call()).rejects.toBeInstanceOf(OutageError);
      expect(await call()).toEqual({ isRepeat: true, result: undefined });
      expect(await books.totals()).toEqual({ a: 5 });
    });

    it('forgets old ids by itself, and no others', async () => {
      const [brief, lasting] = [await scene(1), await scene()];
      for (const { inbox } of [brief, lasting]) await inbox.once('old', () => {});
      await until(async () => expect(await brief.inbox.once('old', () => {})).toMatchObject({ isRepeat: false }));
      expect(await lasting.inbox.expire()).toBe(0);
      expect(await query('SELECT id_hash FROM rxactly_inbox WHERE inbox = ?', [lasting.name])).toHaveLength(1);
    });

    it("drops a sender's repeats within a sink, in one batch or partition or in several", async () => {
      const { inbox, books, ...s } = await scene();
      const sink = db.sink<string, Payment>({ name: 'credit', size: 7 }, async (records, tx) => {
        for (const { key, value } of await inbox.unseen(tx, records, ({ value }) => value.id))
          await books.add(tx, key, value.cents);
      });
      for (let index = 0; index < 60; index++) s.append('payments', index % 2, 'a', { id: (index >> 2) % 9, cents: 1 });
      const app = await s.start(topology(s.name, ({ from }) => from(payments).pipe(sink)));
      await until(() => expect(app.status().tasks.map(({ inputs }) => inputs[0].position)).toEqual([30, 30]));
      expect(await books.totals()).toEqual({ a: 9 });
    });
  });
}
