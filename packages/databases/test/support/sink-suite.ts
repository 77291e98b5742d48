import {
  deadLetter,
  filter,
  flatMap,
  json,
  map,
  type Operator,
  retryLater,
  scan,
  text,
  to,
  topic,
  topology,
} from 'rxactly';
import type { SinkContext, SinkOptions } from 'rxactly/postgres';
import { testApp } from 'rxactly/testing';
import { describe, expect, it } from 'vitest';
import { type Payment, payments, receipts, rig, type Rig, until } from './rig';
import type { openWire } from './wire';

type Hook = (batch: Payment[], context: SinkContext) => unknown;

/** Totals by account, in a database. */
export interface Books {
  /** Adds up the payments, and then calls the hook. */
  credit(options?: Partial<SinkOptions<Payment>>, hook?: Hook): Operator<string, Payment, never, never>;
  totals(): Promise<Record<string, number>>;
  /** Gives what puts the totals and the positions back as they are now. */
  backUp(): Promise<() => Promise<void>>;
}

export interface Backend {
  books(rig: Rig): Promise<Books>;
  wire(): Awaited<ReturnType<typeof openWire>>;
  /** Matches the request that makes a batch with records in it count. */
  readonly commit: RegExp;
  crash(): Promise<void>;
}

/** What holds for the sink of every database. */
export function sinkSuite(backend: Backend) {
  async function scene() {
    const r = rig();
    const books = await backend.books(r);
    const ledger = (...args: Parameters<Books['credit']>) =>
      topology(r.name, ({ from }) => from(payments).pipe(books.credit(...args)));
    const balanced = () => until(async () => expect(await books.totals()).toEqual(r.totals));
    /** Whatever would be applied twice comes before these. */
    const staysBalanced = () => (r.pay(4), balanced());
    const externals = (app = ledger()) => app.plan().parts.flatMap((part) => part.sink?.sink ?? part.outbox ?? []);
    return { ...r, books, ledger, balanced, staysBalanced, externals };
  }
  const dead = { onError: deadLetter('dead') };

  describe('a sink', () => {
    it("counts once when the app dies after the database's commit and before the group's", async () => {
      const s = await scene();
      const first = await s.start(s.ledger());
      await s.staysBalanced();
      s.cluster.setFaults({ request: ({ kind }) => (kind === 'TxnOffsetCommit' ? { request: 'lost' } : undefined) });
      s.pay(40);
      await s.balanced();
      first.crash();
      s.cluster.setFaults({});
      expect(s.groupOffsets().every((one) => one!.offset <= 2)).toBe(true);
      const second = await s.start(s.ledger());
      await s.staysBalanced();
      await second.stop();
      expect(s.groupOffsets()).toMatchObject([{ offset: 24 }, { offset: 24 }]);
    });

    it('shuts out a zombie that has records at hand', async () => {
      const s = await scene();
      const zombie = await s.start(s.ledger());
      await s.staysBalanced();
      const [sink] = s.externals() as any[];
      const [position] = await sink.positions();
      const batch = (owner: string) => ({
        ...{ owner, from: [position], to: [position.offset + 1], letters: [], signal: new AbortController().signal },
        records: [{ key: 'a0', value: { id: -1, cents: 1_000_000 } }],
      });
      await sink.claim('earlier', [position]);
      await sink.claim('later', [position]);
      expect(await sink.write(batch('earlier'))).toBe('taken');
      // The running app is the zombie now. It finds out, confirms its membership and takes its partition back.
      await s.staysBalanced();
      await s.untilWarned(/has another owner/);
      expect(zombie.status().recoveries).toBe(1);
    });

    it('hands a partition over in mid-batch', async () => {
      const s = await scene();
      const slow = s.ledger({ size: 2 }, () => new Promise((resolve) => setTimeout(resolve, 10)));
      const first = await s.start(slow);
      s.pay(400);
      const second = await s.start(slow, 'two');
      await until(() => expect(second.status().tasks).toMatchObject([{ phase: 'running' }]));
      await first.stop({ leave: true });
      await s.staysBalanced();
      expect(first.status().recoveries + second.status().recoveries).toBe(0);
    });

    it.each(['lose-reply', 'drop-request'] as const)('counts once after a commit that meets %s', async (mishap) => {
      const s = await scene();
      let happened: Promise<void> | undefined;
      const app = await s.start(
        s.ledger({ size: 5 }, () => void (happened ??= backend.wire().next(backend.commit, mishap))),
      );
      await app.ready;
      for (let id = 0; id < 12; id++) s.append('payments', 0, 'a0', { id, cents: 1 });
      s.totals.a0 = 12;
      await s.balanced();
      await happened;
      await s.staysBalanced();
    });

    it('pauses while the database is down, and sets nothing aside', async () => {
      const s = await scene();
      let crashed: Promise<void> | undefined;
      const sink = s.books.credit({ size: 10 }, ([{ id }]) => id > 50 && (crashed ??= backend.crash()));
      s.pay(200);
      await s.start(topology(s.name, ({ from }) => from(payments).pipe(sink), dead));
      await until(() => expect(crashed).toBeDefined());
      await crashed;
      await s.staysBalanced();
      expect(s.read('dead')).toEqual([]);
    });

    it('goes back with a database that was restored from a backup', async () => {
      const s = await scene();
      const first = await s.start(s.ledger());
      await s.staysBalanced();
      const restore = await s.books.backUp();
      await s.staysBalanced();
      await first.stop();
      await restore();
      expect(await s.books.totals()).not.toEqual(s.totals);
      await s.start(s.ledger());
      await s.balanced();
      await restore();
      await s.staysBalanced();
    });

    it("goes on from the database when the group's offsets have expired", async () => {
      const s = await scene();
      const first = await s.start(s.ledger());
      await s.staysBalanced();
      await first.stop({ leave: true });
      s.cluster.expireOffsets(s.name);
      await s.start(s.ledger());
      await s.staysBalanced();
    });

    it('stops if the database has lost its positions', async () => {
      const s = await scene();
      const first = await s.start(s.ledger());
      await s.staysBalanced();
      await first.stop();
      await s.externals()[0].reset();
      expect((await (await s.start(s.ledger())).failure).message).toMatch(/has no position for it/);
    });

    it('stops at positions in another topic of the same name, until they are reset', async () => {
      const s = await scene();
      const first = await s.start(s.ledger());
      await s.staysBalanced();
      await first.stop();
      const elsewhere = rig();
      elsewhere.append('payments', 0, 'new', { id: 0, cents: 7 });
      expect((await (await elsewhere.start(s.ledger())).failure).message).toMatch(/another topic of the name/);
      await s.externals()[0].reset();
      await elsewhere.start(s.ledger());
      s.totals.new = 7;
      await s.balanced();
    });

    it('keeps a position for each topic that it reads', async () => {
      const s = await scene();
      s.cluster.createTopic({ name: 'refunds', partitions: 2 });
      const refunds = topic('refunds', { key: text(), value: json<Payment>() });
      const both = topology(s.name, ({ from }) => from([payments, refunds]).pipe(s.books.credit({ size: 3 })));
      const refund = () => (s.append('refunds', 0, 'a0', { id: -1, cents: -1 }), s.totals.a0--);
      s.pay(20);
      Array.from({ length: 7 }, refund);
      const first = await s.start(both);
      await s.balanced();
      first.crash();
      refund();
      await s.start(both);
      await s.staysBalanced();
    });

    it('runs in testApp', async () => {
      const s = await scene();
      const app = await testApp(
        s.ledger({ sendsTo: [receipts] }, (batch, { send }) => send(receipts, { key: 'k', value: batch.length })),
        { patience: '60s' },
      );
      await app.send(payments, { key: 'a', value: { id: 1, cents: 5 } });
      await app.crash();
      await app.send(payments, { key: 'a', value: { id: 2, cents: 6 } });
      expect(await s.books.totals()).toEqual({ a: 11 });
      expect(app.read(receipts)).toMatchObject([{ value: 1 }, { value: 1 }]);
      await app.stop();
    });
  });

  describe('a record that fails in a sink', () => {
    const refusing =
      (...bad: number[]): Hook =>
      (batch) => {
        if (batch.some(({ id }) => bad.includes(id))) throw new Error('No such account.');
      };

    it('stops the app by default, with all before it written', async () => {
      const s = await scene();
      for (let id = 0; id < 20; id++) s.append('payments', 0, 'a', { id, cents: 1 });
      const app = await s.start(s.ledger({}, refusing(13)));
      expect(await app.failure).toMatchObject({ name: 'RecordError', step: 'credit', partition: 0, offset: 13 });
      expect(await s.books.totals()).toEqual({ a: 13 });
    });

    it('becomes one dead letter, as does one that fails before the sink, also through a crash', async () => {
      const s = await scene();
      s.pay(60);
      s.append('payments', 0, 'a0', Buffer.from('"no JSON'));
      s.pay(4);
      const app = topology(
        s.name,
        ({ from }) =>
          from(payments).pipe(
            filter(({ id }) => id !== 3),
            // Both halves of a payment count, or neither.
            flatMap(({ id, cents }) => [
              { id: -1, cents: 1 },
              { id, cents: cents - 1 },
            ]),
            map((half) => (half.id === 20 ? JSON.parse('') : half)),
            s.books.credit({ size: 15 }, refusing(8, 41)),
          ),
        dead,
      );
      for (const id of [3, 8, 20, 41]) s.totals[`a${id % 4}`] -= id + 1;
      const first = await s.start(app);
      await s.balanced();
      first.crash();
      const second = await s.start(app);
      await until(() => expect(s.raw('dead').length).toBeGreaterThanOrEqual(4));
      await s.staysBalanced();
      await second.stop();
      const letters = s
        .raw('dead')
        .map(({ headers }) => `${headers.get('rxactly.step')} ${headers.get('rxactly.offset')}`);
      expect(letters.sort()).toEqual(['credit 20', 'credit 4', 'from payments 30', 'map 10']);
    });

    it('is retried in place by retryLater', async () => {
      const s = await scene();
      let tries = 0;
      const onError = retryLater({ name: 'retries', delays: [1, 1], then: deadLetter('dead') });
      const sink = s.books.credit({ size: 1 }, (batch, context) =>
        batch[0].id === 0 && ++tries === 3 ? undefined : refusing(0, 1)(batch, context),
      );
      await s.start(topology(s.name, ({ from }) => from(payments).pipe(sink), { onError }));
      s.pay(8);
      s.totals.a1 -= 2;
      await s.balanced();
      await until(() => expect(s.raw('dead').map(({ key }) => String(key))).toEqual(['a1']));
    });

    it('stops the app when nearly all do', async () => {
      const s = await scene();
      s.pay(20);
      const sink = s.books.credit({}, () => JSON.parse(''));
      const onError = deadLetter('dead', { tolerate: 5 });
      const app = await s.start(topology(s.name, ({ from }) => from(payments).pipe(sink), { onError }));
      expect((await app.failure).message).toMatch(/Nearly every record fails/);
    });
  });

  describe('what a sink sends', () => {
    it('is published once and in order, through failed batches and crashes, and then removed', async () => {
      const s = await scene();
      let batches = 0;
      const app = s.ledger({ size: 8, sendsTo: [receipts] }, (batch, { send }) => {
        for (const value of batch) send(receipts, { key: `a${value.id % 4}`, value });
        if (batch.length > 1 && ++batches % 3 === 0) throw new Error('Not this time.');
      });
      for (let round = 1; round <= 3; round++) {
        const one = await s.start(app);
        s.pay(40);
        await until(() => expect(s.read('receipts').length).toBeGreaterThan(40 * (round - 1)));
        one.crash();
      }
      await s.start(app);
      await until(() => expect(s.read('receipts').length).toBeGreaterThanOrEqual(120));
      const [, outbox] = s.externals(app) as any[];
      await until(async () => expect(await outbox.isEmpty()).toBe(true));
      const byKey = s.read('receipts').toSorted((a, b) => a.key!.localeCompare(b.key!));
      expect(byKey.map(({ value }) => value.id)).toEqual(
        [0, 1, 2, 3].flatMap((first) => Array.from({ length: 30 }, (_, index) => first + 4 * index)),
      );
      await s.balanced();
    });
  });

  describe('a sink that shares its input', () => {
    const sharing = (s: Awaited<ReturnType<typeof scene>>) =>
      topology(s.name, ({ from }) => {
        from(payments).pipe(s.books.credit());
        from(payments).pipe(to(receipts));
      });

    it('gets what state has committed, even if a replay decides otherwise', async () => {
      const s = await scene();
      let calls = 0;
      const app = topology(s.name, ({ from }) => {
        const decided = from(payments).pipe(
          scan((_, { id }) => ({ id, cents: ++calls }), { id: 0, cents: 0 }, { name: 'last' }),
        );
        decided.pipe(s.books.credit());
        decided.pipe(to(receipts));
      });
      const first = await s.start(app);
      await first.ready;
      s.cluster.setFaults({ request: ({ kind }) => (kind === 'EndTxn' ? { request: 'lost' } : undefined) });
      s.pay(12);
      await until(() => expect(calls).toBe(12));
      first.crash();
      s.cluster.setFaults({});
      await s.start(app);
      await until(() => expect(s.read('receipts')).toHaveLength(12));
      for (const key in s.totals) s.totals[key] = 0;
      for (const { key, value } of s.read('receipts')) s.totals[key!] += value.cents;
      await s.balanced();
    });

    it('can begin and cease to share it, between clean stops', async () => {
      const s = await scene();
      for (const app of [s.ledger(), sharing(s)]) {
        const one = await s.start(app);
        await s.staysBalanced();
        await one.stop();
      }
      s.cluster.deleteTopic(`${s.name}.credit.repartition`);
      await s.start(s.ledger());
      await s.staysBalanced();
    });

    it("is refused while the group's offset may be behind the database's", async () => {
      const s = await scene();
      const first = await s.start(s.ledger());
      await s.staysBalanced();
      first.crash();
      expect((await (await s.start(sharing(s))).failure).message).toMatch(/Run the earlier topology once more/);
      expect(await s.books.totals()).toEqual(s.totals);
    });
  });
}
