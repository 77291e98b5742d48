import type { Builder, Topic } from 'rxactly';

interface Order {
  customer: string;
}

export declare const from: Builder['from'];
export declare const table: Builder['table'];
export declare const payments: Topic<string, { cents: number }>;
export declare const accounts: Topic<string, { tier: number }>;
export declare const tiered: Topic<string, { cents: number; tier: number }>;
export declare const orders: Topic<string, Order>;
export declare const outcomes: Topic<string, { order: Order; isPaid: boolean }>;
export declare const customers: Topic<string, { address: string }>;
