import type { Order } from './common';

export { payments } from './common';
export declare const order: Order;
export declare function sendMail(order: Order, signal: AbortSignal): Promise<void>;
