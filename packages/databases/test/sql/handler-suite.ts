import { deadLetter, OutcomeUnknownError, topology } from 'rxactly';
import { describe, expect, it, onTestFinished } from 'vitest';
import { gate, type Payment, payments, rig, until } from '../support/rig';
import type { SqlSystem } from './system';

export function handlerSuite(system: SqlSystem) {
  const { db, query, backend } = system;

  async function scene() {
    const r = rig();
    const { add, totals } = await system.accounts(r);
    const run = (handle: (tx: any, key: string, payment: Payment) => unknown, options = {}, instance?: string) => {
      const sink = db.sink<string, Payment>({ name: 'credit', ...options }, async (records, tx) => {
        for (const { key, value } of records) await handle(tx, key!, value);
      });
      return r.start(
        topology(r.name, ({ from }) => from(payments).pipe(sink), { onError: deadLetter('dead') }),
        instance,
      );
    };
    const balanced = () => until(async () => expect(await totals()).toEqual(r.totals));
    return { ...r, add, stored: totals, run, balanced };
  }

  describe("a handler's transaction", () => {
    it('does not commit after a failed statement, even if the handler swallows the error', async () => {
      const s = await scene();
      s.pay(8);
      await s.run(async (tx, key, { id, cents }) => {
        await s.add(tx, key, cents);
        if (id === 4) await s.add(tx, 'large', 99_999_999).catch(() => {});
      });
      s.totals.a0 -= 5;
      await s.balanced();
      await until(() => expect(s.read('dead')).toMatchObject([{ value: { id: 4 } }]));
    });

    it('goes on after a rollback to a savepoint', async () => {
      const s = await scene();
      s.pay(4);
      await s.run(async (tx, key, { cents }) => {
        await tx.query('SAVEPOINT mine');
        await s.add(tx, 'large', 99_999_999).catch(() => tx.query('ROLLBACK TO SAVEPOINT mine'));
        await s.add(tx, key, cents);
      });
      await s.balanced();
    });

    it('runs again as a whole after a deadlock, whatever the handler does about it', async () => {
      const s = await scene();
      const locked = [gate(), gate()];
      await query(`INSERT INTO ${s.name} VALUES ('a0', 0), ('a1', 0)`);
      s.pay(2);
      let calls = 0;
      await s.run(async (tx, key, { id }) => {
        calls++;
        await s.add(tx, key, 1);
        locked[id].open();
        await locked[1 - id].opened;
        // The second is queued behind the first, which loses the deadlock.
        await Promise.allSettled([s.add(tx, `a${1 - id}`, 10), s.add(tx, `own${id}`, 100)]);
      });
      Object.assign(s.totals, { a0: 11, a1: 11, own0: 100, own1: 100 });
      await s.balanced();
      expect(calls).toBeGreaterThan(2);
      expect(s.read('dead')).toEqual([]);
    });

    it("does not let a suspended process keep its locks from the partition's next owner", async () => {
      const s = await scene();
      s.append('payments', 0, 'a', { id: 0, cents: 5 });
      s.totals.a = 5;
      const frozen = gate();
      const zombie = await s.run(
        async (tx, key, { cents }) => {
          await s.add(tx, key, cents);
          void backend
            .wire()
            .next(/COMMIT|RELEASE/, 'freeze')
            .then(frozen.open);
        },
        { timeout: '1s' },
      );
      await frozen.opened;
      zombie.crash();
      await s.run((tx, key, { cents }) => s.add(tx, key, cents));
      await s.balanced();
    });

    it.each([
      ['ends it', (tx: any) => tx.query(' /* now */ commit'), /COMMIT would end the transaction/],
      ['leaves a statement running', (tx: any) => void tx.query('SELECT 1'), /Await every statement/],
      ['names a missing table', (tx: any) => tx.query('SELECT * FROM nowhere'), /nowhere/],
    ])('stops the app, with nothing written or set aside, if the handler %s', async (_, misuse, message) => {
      const s = await scene();
      s.pay(1);
      const app = await s.run(async (tx, key, { cents }) => {
        await s.add(tx, key, cents);
        return misuse(tx);
      });
      expect(await app.failure).toMatchObject({ message, cause: { name: 'ConfigError' } });
      expect((await app.failure).message).toMatch(message);
      expect([await s.stored(), s.read('dead')]).toEqual([{}, []]);
    });

    it('takes no statements once it has ended', async () => {
      const kept = await db.transaction(async (tx) => ({ tx }));
      await expect(kept.tx.query('SELECT 1')).rejects.toThrow(/has ended/);
    });

    it('says so if its outcome is unknown', async () => {
      await expect(db.transaction(async () => void backend.wire().next(/COMMIT/, 'lose-reply'))).rejects.toBeInstanceOf(
        OutcomeUnknownError,
      );
    });
  });

  describe("rxactly's tables", () => {
    const poolOf = (size: number) => {
      const pool = system.pool(system.url(), size);
      onTestFinished(() => pool.end());
      return pool;
    };

    it('are created once by callers that race, under any name', async () => {
      const tablePrefix = 'o"d`d ?$1;';
      const inboxes = [1, 2, 3].map(() => system.wrap(poolOf(1), { tablePrefix }).inbox({ name: 'in', keep: '1d' }));
      const answers = await Promise.all(inboxes.map((inbox) => inbox.once('id', () => {})));
      expect(answers.filter(({ isRepeat }) => !isRepeat)).toHaveLength(1);
    });

    it('may come from a migration', async () => {
      const migrated = system.wrap(poolOf(1), { tablePrefix: 'migrated_', createTables: false });
      await expect(migrated.ready()).rejects.toThrow(/Run db.tablesSql in a migration/);
      for (const statement of migrated.tablesSql.trim().split(/;\s*/).slice(0, -1)) await query(statement);
      await migrated.ready();
    });

    it('are refused if a later release wrote them', async () => {
      await system.wrap(system.direct(), { tablePrefix: 'later_' }).ready();
      await query('INSERT INTO later_format VALUES (2)');
      await expect(system.wrap(system.direct(), { tablePrefix: 'later_' }).ready()).rejects.toThrow(/format 2/);
    });

    it("are created within a caller's first transaction, and later need no second connection", async () => {
      for (const size of [2, 1]) {
        const pool = poolOf(size);
        const outbox = system.wrap(pool, { tablePrefix: 'first_' }).outbox({ name: 'out', topics: [payments] });
        const { tx, commit } = await system.begin(pool);
        await tx.query('SELECT * FROM rxactly_format');
        await outbox.add(tx, payments, { key: 'a', value: { id: size, cents: 1 } });
        await commit();
      }
      expect(await query('SELECT id FROM first_outbox')).toHaveLength(2);
    });
  });
}
