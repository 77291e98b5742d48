import type { Builder, Topic, Windowed } from 'rxactly';

export interface Payment {
  cents: number;
}

export declare const from: Builder['from'];
export declare const payments: Topic<string, Payment>;
export declare const latePayments: Topic<string, Payment>;
export declare const totals: Topic<string, Windowed<number>>;
