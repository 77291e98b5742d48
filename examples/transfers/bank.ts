import {
  dedupe,
  flatMap,
  json,
  keyBy,
  map,
  merge,
  process,
  store,
  text,
  to,
  topic,
  type Topic,
  topology,
  type Topology,
} from 'rxactly';

/** Keyed by the account that pays. */
export interface Transfer {
  readonly id: string;
  readonly payee: string;
  readonly cents: number;
}

/** Keyed by the account that is paid: by a transfer, or by a deposit. */
export interface Credit {
  readonly id: string;
  readonly cents: number;
}

/** What happened to an account, and its balance after that. */
export type Entry = { readonly balance: number } & (
  (Transfer & { readonly kind: 'debited' | 'refused' }) | (Credit & { readonly kind: 'credited' })
);

export interface Bank {
  readonly transfers: Topic<string, Transfer>;
  readonly credits: Topic<string, Credit>;
  readonly ledger: Topic<string, Entry>;
  readonly processor: Topology;
}

type Request = { readonly debit: Transfer } | { readonly credit: Credit };

export function bankNamed(name: string): Bank {
  const transfers = topic(`${name}.transfers`, { key: text(), value: json<Transfer>() });
  const credits = topic(`${name}.credits`, { key: text(), value: json<Credit>() });
  const ledger = topic(`${name}.ledger`, { key: text(), value: json<Entry>() });

  const processor = topology(name, ({ from }) => {
    const entries = merge(
      from(transfers).pipe(
        dedupe({ name: 'requests', id: (transfer) => transfer.id, within: '7d' }),
        map((debit): Request => ({ debit })),
      ),
      from(credits).pipe(map((credit): Request => ({ credit }))),
    ).pipe(
      process({
        store: store<number>({ name: 'balances' }),
        onRecord(request, { state }) {
          const entry = book(request, state.get() ?? 0);
          state.set(entry.balance);
          return [entry];
        },
      }),
    );

    entries.pipe(to(ledger));
    // The payee may be in another partition. Its credit commits with the debit, and is applied when it is read.
    entries.pipe(
      flatMap((entry) => (entry.kind === 'debited' ? [entry] : [])),
      keyBy((debit) => debit.payee),
      map(({ id, cents }) => ({ id, cents })),
      to(credits),
    );
  });
  return { transfers, credits, ledger, processor };
}

function book(request: Request, balance: number): Entry {
  if ('credit' in request) return { ...request.credit, kind: 'credited', balance: balance + request.credit.cents };
  const { cents } = request.debit;
  return Number.isSafeInteger(cents) && cents > 0 && cents <= balance
    ? { ...request.debit, kind: 'debited', balance: balance - cents }
    : { ...request.debit, kind: 'refused', balance };
}
