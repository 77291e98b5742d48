export { kafka } from './common';

export interface Order {
  cents: number;
}
export interface Invoice {
  totalCents: number;
}
export declare function invoiceFor(order: Order): Promise<Invoice>;
