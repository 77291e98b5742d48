import type { Topic } from 'rxactly';
import type { Order, Payment } from './common';

export { kafka, ledger as billing, orders, payments } from './common';
export declare const payment: Payment, order: Order;
export declare const audit: Topic<string, { placed: string }>, fees: Topic<string, number>;
export declare function push(key: string | null, value: number): void;
