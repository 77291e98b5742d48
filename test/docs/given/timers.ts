import type { KeyState, Operator, Topic } from 'rxactly';

export { from, type Order, orders } from './common';
export declare const payments: Topic<string, { type: 'payment' }>;
export declare const outcomes: Topic<string, string>, requests: Topic<string, string>, payouts: Topic<string, string>;
export declare const decide: Operator<string, string, string, boolean>;
export declare function payOut(decision: boolean, options: { idempotencyKey: string }): Promise<string>;
export declare const state: KeyState<object>, line: object;
