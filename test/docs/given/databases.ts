import type { PoolClient } from 'pg';
import type { Topic } from 'rxactly';
import type { Payment } from './common';

export { from, type Payment, payments } from './common';
export declare const customers: Topic<string, { name: string; email?: string } | null>;
export declare const receipts: Topic<string, { balance: number }>;
export declare function book(tx: PoolClient, payment: Payment): Promise<{ balance: number }>;
