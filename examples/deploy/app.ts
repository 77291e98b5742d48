import { json, scan, text, to, topic, topology } from 'rxactly';

const name = process.env.APP_NAME ?? 'ledger';
const payments = topic(`${name}-payments`, { key: text(), value: json<{ cents: number }>() });
const balances = topic(`${name}-balances`, { key: text(), value: json<{ cents: number }>() });

export const ledger = topology(name, ({ from }) => {
  from(payments).pipe(
    scan((balance, { cents }) => ({ cents: balance.cents + cents }), { cents: 0 }, { name: 'balance' }),
    to(balances),
  );
});
