import { json, mapAsync, scan, text, to, topic, type Topology, topology } from 'rxactly';
import { z } from 'zod';
import type { FeesService } from './fees.service';

export const Payment = z.object({ cents: z.number().int().positive() });

export function ledgerNamed(name: string) {
  const payments = topic(`${name}-payments`, { key: text(), value: json(Payment) });
  const balances = topic(`${name}-balances`, { key: text(), value: json<number>() });
  const ledger: Topology<{ fees: FeesService }> = topology(name, ({ from, deps }) => {
    from(payments).pipe(
      mapAsync(async ({ cents }) => cents - (await deps.fees.feeFor(cents))),
      scan((balance, cents) => balance + cents, 0, { name: 'balance' }),
      to(balances),
    );
  });
  return { ledger, payments, balances };
}
