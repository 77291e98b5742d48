import type { Entry } from './bank';

export interface LedgerLine {
  readonly key: string | null;
  readonly value: Entry;
}

export interface Audit {
  readonly paid: number;
  readonly refused: number;
  /** Transfers that are not decided, or that are debited and not credited. */
  readonly missing: number;
  /** Transfers with more entries than they should have. */
  readonly doubled: number;
  /** Entries whose balance is negative, or does not follow from the one before. */
  readonly wrongBalances: number;
  readonly totalCents: number;
}

/** Checks the committed ledger against the ids of the transfers that were asked for. */
export function audit(ids: Iterable<string>, ledger: readonly LedgerLine[]): Audit {
  const counts = new Map([...ids].map((id) => [id, { debited: 0, refused: 0, credited: 0 }]));
  const balances = new Map<string | null, number>();
  let wrongBalances = 0;
  for (const { key, value } of ledger) {
    const change = { debited: -value.cents, refused: 0, credited: value.cents }[value.kind];
    if (value.balance < 0 || value.balance !== (balances.get(key) ?? 0) + change) wrongBalances++;
    balances.set(key, value.balance);
    const count = counts.get(value.id);
    if (count) count[value.kind]++;
  }
  const all = [...counts.values()];
  return {
    paid: all.filter(({ debited }) => debited > 0).length,
    refused: all.filter(({ refused }) => refused > 0).length,
    missing: all.filter(({ debited, refused, credited }) => debited + refused === 0 || credited < debited).length,
    doubled: all.filter(({ debited, refused, credited }) => debited + refused > 1 || credited > debited).length,
    wrongBalances,
    totalCents: [...balances.values()].reduce((sum, cents) => sum + cents, 0),
  };
}
