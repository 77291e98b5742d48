import { map, scan, to, topology } from 'rxactly';
import type { z } from 'zod';
import type { Payment, Shop } from './shop';

/** What each buyer may spend in all. */
export const CREDIT_CENTS = 20_000;

interface Wallet {
  readonly cents: number;
  readonly last?: z.infer<typeof Payment>;
}

/** Publishes the outbox, and takes each order's payment from its buyer's wallet, which is state in Kafka. */
export const cashierOf = ({ name, orders, payments, outbox }: Shop) =>
  topology(`${name}.cashier`, ({ from, publish }) => {
    publish(outbox);
    from(orders).pipe(
      scan(
        (wallet: Wallet, order): Wallet => {
          const isPaid = order.cents <= wallet.cents;
          return { cents: wallet.cents - (isPaid ? order.cents : 0), last: { ...order, isPaid } };
        },
        { cents: CREDIT_CENTS },
        { name: 'wallets' },
      ),
      map(({ last }) => last!),
      to(payments),
    );
  });

const SETTLE = 'UPDATE orders SET status = $2 WHERE id = $1';
const CREDIT = 'INSERT INTO sellers VALUES ($1, $2) ON CONFLICT (seller) DO UPDATE SET cents = sellers.cents + $2';

/** Credits the sellers. The increment would count again on any replay, but for the sink. */
export const booksOf = ({ name, db, payments }: Shop) =>
  topology(`${name}.books`, ({ from }) => {
    from(payments).pipe(
      db.sink({ name: 'credit' }, async (records, tx) => {
        // Partitions share sellers, and locking them in one order keeps their batches from deadlocking.
        const bySeller = records.map(({ value }) => value).sort((a, b) => a.seller.localeCompare(b.seller));
        for (const { id, seller, cents, isPaid } of bySeller) {
          await tx.query(SETTLE, [id, isPaid ? 'paid' : 'declined']);
          if (isPaid) await tx.query(CREDIT, [seller, cents]);
        }
      }),
    );
  });
