import { bytes, nullable, topic, topology } from 'rxactly';
import { describe, expect, it } from 'vitest';
import { receipts, rig, until } from '../support/rig';
import type { SqlSystem } from './system';

export function outboxSuite(system: SqlSystem) {
  const { db, query, begin } = system;

  function scene(topics = [receipts] as any[]) {
    const r = rig();
    const outbox = db.outbox({ name: r.name, topics, pollInterval: 10 });
    const relay = topology(r.name, ({ publish }) => publish(outbox));
    return {
      ...{ ...r, outbox, relay },
      add: (key: string, value: unknown) => db.transaction((tx) => outbox.add(tx, receipts, { key, value })),
      published: (values: unknown[]) =>
        until(() => expect(r.read('receipts').map(({ value }) => value)).toEqual(values)),
      isCleared: () => until(async () => expect(await outbox.isEmpty()).toBe(true)),
    };
  }

  describe('an outbox', () => {
    it('publishes a row that commits after a later one, and is not held up by it', async () => {
      const s = scene([{ ...receipts, partitioner: () => 1 }]);
      await s.start(s.relay);
      const [slow, undone] = [await begin(), await begin()];
      await s.outbox.add(slow.tx, receipts, { key: 'slow', value: 'first id' });
      await s.outbox.add(undone.tx, receipts, { key: 'undone', value: 'never' });
      await s.add('quick', 'later id');
      await s.published(['later id']);
      await s.isCleared();
      await Promise.all([slow.commit(), undone.rollBack()]);
      await s.published(['later id', 'first id']);
      expect(s.cluster.read({ topic: 'receipts', partition: 1 })).toHaveLength(2);
    });

    it("publishes a key's records in the order of their commits, through crashes of two relays", async () => {
      const s = scene();
      const { add } = await system.accounts(s);
      const relays = [await s.start(s.relay, '0'), await s.start(s.relay, '1')];
      // The record is added first, so only the outbox's own lock puts it in the order of the counter.
      const order: Record<string, number[]> = { a: [], b: [] };
      const write = (id: number) =>
        db.transaction(async (tx) => {
          const key = id % 2 ? 'a' : 'b';
          await s.outbox.add(tx, receipts, { key, value: id });
          await new Promise((resolve) => setTimeout(resolve, (id * 7) % 5));
          await add(tx, key, 1);
          const [{ cents }] = await system.rows(tx, `SELECT cents FROM ${s.name} WHERE account = ?`, [key]);
          order[key][cents - 1] = id;
        });
      for (let round = 0; round < 4; round++) {
        await Promise.all(Array.from({ length: 20 }, (_, index) => write(20 * round + index)));
        await until(() => expect(s.read('receipts').length).toBeGreaterThan(20 * round));
        relays[round % 2].crash();
        relays[round % 2] = await s.start(s.relay, String(round % 2));
      }
      await s.isCleared();
      const valuesOf = (key: string) =>
        s.read('receipts').flatMap((record) => (record.key === key ? record.value : []));
      expect({ a: valuesOf('a'), b: valuesOf('b') }).toEqual(order);
    });

    it('publishes once when the relay dies within its Kafka transaction, or just after it', async () => {
      const s = scene();
      const expected: string[] = [];
      for (const lost of ['request', 'reply']) {
        const relay = await s.start(s.relay);
        await s.add('k', `before ${lost}`);
        await s.published([...expected, `before ${lost}`]);
        let isEnding = false;
        s.cluster.setFaults({
          request: ({ kind }) => (kind === 'EndTxn' ? ((isEnding = true), { [lost]: 'lost' }) : undefined),
        });
        await s.add('k', lost);
        await until(() => expect(isEnding).toBe(true));
        relay.crash();
        s.cluster.setFaults({});
        expected.push(`before ${lost}`, lost);
      }
      await s.start(s.relay);
      await s.isCleared();
      await s.published(expected);
    });

    it('keeps keys, values, headers and timestamps as they are', async () => {
      const binary = topic('receipts', { key: bytes(), value: nullable(bytes()) });
      const s = scene([binary]);
      const headers = [
        ['é😀', Buffer.of(0, 255)],
        ['twice', ''],
        ['twice', null],
      ] as const;
      const messages = [
        { key: Buffer.of(), value: null, headers, timestamp: 1234 },
        { key: Buffer.of(), value: Buffer.of() },
        { key: Buffer.of(), value: Buffer.alloc(900_000, 0xf0) },
      ];
      await db.transaction((tx) => s.outbox.add(tx, binary, messages));
      await s.start(s.relay);
      await until(() => expect(s.raw('receipts')).toHaveLength(3));
      const [first, second, third] = s.raw('receipts');
      expect([first.key, first.value, first.timestamp, second.value]).toEqual([Buffer.of(), null, 1234, Buffer.of()]);
      expect(first.headers.entries).toEqual([
        ['é😀', Buffer.of(0, 255)],
        ['twice', Buffer.of()],
        ['twice', null],
      ]);
      expect([second.headers.entries, third.value!.equals(messages[2].value!)]).toEqual([[], true]);
    });

    it('refuses what could not be published, or not with the transaction', async () => {
      const { outbox, add } = scene();
      await expect(add('k', 'x'.repeat(1_000_000))).rejects.toThrow(/maxRecordBytes/);
      await expect(outbox.add(system.direct(), receipts, { value: 1 })).rejects.toThrow(/A pool would write outside/);
      const other = { ...receipts, name: 'reciepts' };
      await expect(db.transaction((tx) => outbox.add(tx, other, { value: 1 }))).rejects.toThrow(/Add topic "reciepts"/);
    });

    it('refuses a second relay, until it is reset', async () => {
      const s = scene();
      const first = await s.start(s.relay);
      await s.add('k', 1);
      await s.published([1]);
      const second = topology('other', ({ publish }) => publish(s.outbox));
      expect((await (await s.start(second, 'two')).failure).message).toMatch(/Two relays would each publish/);
      await first.stop();
      await s.outbox.reset();
      await s.add('k', 2);
      await s.start(second, 'two');
      await s.published([1, 2]);
    });

    it('stops when the database has gone back behind what is published', async () => {
      const s = scene();
      const relay = await s.start(s.relay);
      await s.add('k', 1);
      await s.isCleared();
      await query('UPDATE rxactly_outbox_relays SET log_start = 0, log_end = 0 WHERE outbox = ?', [s.name]);
      expect((await relay.failure).message).toMatch(/restored from a backup/);
    });
  });
}
