import { dedupe, json, scan, text, to, topic, topology } from 'rxactly';
import { z } from 'zod';

export const Payment = z.object({
  id: z.string().min(1).max(100),
  account: z.string().min(1).max(100),
  cents: z.int32(),
});

export interface Balance {
  readonly cents: number;
  /** It only rises, so of two balances of an account, this tells the newer. */
  readonly payments: number;
}

export function ledgerNamed(name: string) {
  const payments = topic(`${name}.payments`, { key: text(), value: json(Payment) });
  const balances = topic(`${name}.balances`, { key: text(), value: json<Balance>() });
  const processor = topology(name, ({ from }) => {
    from(payments).pipe(
      dedupe({ name: 'seen', id: (payment) => payment.id, within: '7d' }),
      scan(
        (balance, payment): Balance => ({ cents: balance.cents + payment.cents, payments: balance.payments + 1 }),
        { cents: 0, payments: 0 },
        { name: 'balance' },
      ),
      to(balances),
    );
  });
  return { payments, balances, processor };
}

export type Ledger = ReturnType<typeof ledgerNamed>;
