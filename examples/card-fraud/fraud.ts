import { flatMap, json, keyBy, leftJoin, session, text, to, topic, topology, windowed } from 'rxactly';

export interface Payment {
  account: string;
  cents: number;
  country: string;
}

export interface Account {
  holder: string;
  /** The most that one card may spend in one burst. */
  limitCents: number;
}

/** One card's payments, with no pause of over five minutes between them. */
interface Burst {
  account: string;
  card: string;
  cents: number;
  countries: string[];
}

export interface Alert extends Burst {
  reason: 'unknown account' | 'several countries' | 'over the limit';
  holder: string | null;
  start: number;
  end: number;
}

/** By card. */
export const payments = topic('card-payments', { key: text(), value: json<Payment>() });
/** By account, as are the alerts. */
export const accounts = topic('accounts', { key: text(), value: json<Account>() });
export const alerts = topic('fraud-alerts', { key: text(), value: json<Alert>() });

const noBurst: Burst = { account: '', card: '', cents: 0, countries: [] };

function combine(earlier: Burst, later: Burst): Burst {
  const countries = [...new Set([...earlier.countries, ...later.countries])];
  return { ...later, cents: earlier.cents + later.cents, countries };
}

function reasonToAlert(burst: Burst, account: Account | null): Alert['reason'] | undefined {
  if (!account) return 'unknown account';
  if (burst.countries.length > 1) return 'several countries';
  return burst.cents > account.limitCents ? 'over the limit' : undefined;
}

export const cardFraud = topology('card-fraud', ({ from, table }) => {
  from(payments).pipe(
    windowed(session('5m'), {
      name: 'bursts',
      grace: '30s',
      idleTimeout: '1m',
      emit: 'final',
      seed: noBurst,
      reduce: (burst, { account, cents, country }, { key }) =>
        combine(burst, { account, card: key, cents, countries: [country] }),
      merge: combine,
    }),
    keyBy(({ value }) => value.account, { name: 'by-account' }),
    leftJoin(table(accounts, { name: 'accounts' }), (window, account) => ({ ...window, account })),
    flatMap(({ start, end, value: burst, account }) => {
      const reason = reasonToAlert(burst, account);
      return reason ? [{ ...burst, reason, holder: account?.holder ?? null, start, end }] : [];
    }),
    to(alerts),
  );
});
