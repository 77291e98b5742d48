import type { Topic } from 'rxactly';

export { from, type Payment, payments } from './common';
export interface Profile {
  revision: number;
}
export declare const totals: Topic<string, number>;
export declare const rejected: Topic<unknown, unknown>;
