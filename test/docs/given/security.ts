export { ledger } from './common';
export declare function cachedToken(): Promise<string>;
