import type { Builder, Topic } from 'rxactly';

export declare const from: Builder['from'];
export declare const table: Builder['table'];
export declare const globalTable: Builder['globalTable'];
export declare const accounts: Topic<string, { cents: number }>;
export declare const overdrawn: Topic<string, number | null>;
export declare const payments: Topic<string, { cents: number; currency: string }>;
export declare const orders: Topic<string, { customer: string; cents: number; isPaid: boolean }>;
export declare const rates: Topic<string, number>;
export declare const inEuros: Topic<string, number>;
