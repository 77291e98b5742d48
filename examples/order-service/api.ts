import Fastify from 'fastify';
import { isDeepStrictEqual } from 'node:util';
import { OutageError } from 'rxactly';
import { OrderRequest, type Shop } from './shop';

const INSERT = 'INSERT INTO orders (buyer, seller, cents) VALUES ($1, $2, $3) RETURNING id';

/** Takes orders over HTTP. It needs no Kafka: the key, the order and its record commit together in the database. */
export function apiOf({ name, db, orders, outbox }: Shop) {
  const requests = db.inbox({ name, keep: '7d' });

  return Fastify().post('/orders', async ({ headers, body }, reply) => {
    const key = headers['idempotency-key'];
    const { data: wanted } = OrderRequest.safeParse(body);
    if (!key || !wanted)
      return reply.code(400).send({ error: 'Send an Idempotency-Key, a buyer, a seller and cents.' });
    try {
      // With the buyer, so that nobody can use up or look into another's key.
      const { isRepeat, result } = await requests.once(`${wanted.buyer} ${key}`, async (tx) => {
        const { rows } = await tx.query<{ id: string }>(INSERT, [wanted.buyer, wanted.seller, wanted.cents]);
        const order = { ...wanted, id: rows[0].id };
        await outbox.add(tx, orders, { key: order.buyer, value: order });
        return order;
      });
      if (isDeepStrictEqual(result, { ...wanted, id: result.id })) return reply.code(isRepeat ? 200 : 201).send(result);
      return reply.code(422).send({ error: 'This key was used for another order.' });
    } catch (error) {
      if (error instanceof OutageError) return reply.code(503).send({ error: 'Try again with the same key.' });
      throw error;
    }
  });
}
