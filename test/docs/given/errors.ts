import type { Topic } from 'rxactly';
import type { Order } from './common';

export { from, type Order, orders } from './common';
export declare const receipts: Topic<string, { attempt: number }>;
export declare function pay(order: Order): Promise<{ attempt: number }>;
export declare function charge(order: Order, options: { idempotencyKey: string }): Promise<{ isDeclined: boolean }>;
