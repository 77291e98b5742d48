import type { Order } from './common';

export { kafka, orders, type Payment } from './common';
export { book } from './databases';
export declare const order: Order;
export declare const idempotencyKey: string;
