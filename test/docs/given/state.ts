import type { KeyedRecord, StepContext } from 'rxactly';
import type { Order } from './common';

export type { Balance, Order } from './common';
export declare const context: StepContext;
export declare const record: KeyedRecord<string, Order>, order: Order;
