import type { Balance } from './common';

export { type Balance, kafka, ledger } from './common';
export declare function askOwner(address: string | undefined, account: string): Promise<Balance | undefined>;
