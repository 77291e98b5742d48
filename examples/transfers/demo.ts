import type { Topic } from 'rxactly';
import { audit, type LedgerLine } from './audit';
import type { Bank, Transfer } from './bank';

export type Messages<V> = { readonly key: string; readonly value: V }[];

/** Where the bank runs. */
export interface Venue {
  readonly description: string;
  send<V>(topic: Topic<string, V>, messages: Messages<V>): Promise<void>;
  /** Sends the transfers, crashes the processor while it works on them, and starts it again. */
  crashDuring(transfers: Messages<Transfer>): Promise<void>;
  /** The committed ledger, once it is complete or has had long enough. */
  ledgerWhen(isComplete: (ledger: readonly LedgerLine[]) => boolean): Promise<readonly LedgerLine[]>;
  close(): Promise<void>;
}

const ACCOUNTS = Array.from({ length: 20 }, (_, index) => `account-${index}`);
const OPENING_CENTS = 100_000;
const CRASHES = 4;
const TRANSFERS_PER_CRASH = 1000;

/** Tells whether every transfer counted once, and no money was made or lost. */
export async function demo(bank: Bank, venue: Venue, say: (line: string) => void): Promise<boolean> {
  const ids: string[] = [];
  const transferFrom = (key: string): Messages<Transfer>[number] => {
    const id = `transfer-${ids.length}`;
    ids.push(id);
    return { key, value: { id, payee: anyAccount(), cents: 1 + Math.floor(Math.random() * 3000) } };
  };
  const openingCents = ACCOUNTS.length * OPENING_CENTS;

  say(`Account transfers on ${venue.description}\n`);
  const deposits = ACCOUNTS.map((key) => ({ key, value: { id: `opening-${key}`, cents: OPENING_CENTS } }));
  await venue.send(bank.credits, deposits);
  await venue.ledgerWhen((ledger) => ledger.length === deposits.length);
  say(`Opened ${ACCOUNTS.length} accounts with ${money(openingCents)} in all.`);

  let repeats: Messages<Transfer> = [];
  let repeated = 0;
  for (let crash = 1; crash <= CRASHES; crash++) {
    const fresh = Array.from({ length: TRANSFERS_PER_CRASH }, () => transferFrom(anyAccount()));
    await venue.crashDuring([...repeats, ...fresh]);
    // Their senders heard nothing because of the crash, and ask again.
    repeats = fresh.filter((_, index) => index % 10 === 0);
    repeated += repeats.length;
    say(`Crash ${crash} of ${CRASHES}, amid ${fresh.length} transfers. ${repeats.length} of them are sent again.`);
  }
  // Once each account's last transfer is in the ledger, so is all that its repeats may have caused.
  await venue.send(bank.transfers, [...repeats, ...ACCOUNTS.map(transferFrom)]);

  const result = audit(ids, await venue.ledgerWhen((ledger) => audit(ids, ledger).missing === 0));
  const isRight = result.missing + result.doubled + result.wrongBalances === 0 && result.totalCents === openingCents;
  say(`
  requests         ${ids.length + repeated}, of which ${repeated} were repeats
  transfers        ${result.paid} paid, ${result.refused} refused as overdrafts
  lost             ${result.missing}
  counted twice    ${result.doubled}
  wrong balances   ${result.wrongBalances}
  sum of balances  ${money(openingCents)} before, ${money(result.totalCents)} after
`);
  say(isRight ? `OK: after ${CRASHES} crashes, each transfer counted exactly once.` : 'FAILED: the ledger is wrong.');
  return isRight;
}

function anyAccount(): string {
  return ACCOUNTS[Math.floor(Math.random() * ACCOUNTS.length)];
}

function money(cents: number): string {
  return (cents / 100).toLocaleString('en-US', { style: 'currency', currency: 'USD' });
}
