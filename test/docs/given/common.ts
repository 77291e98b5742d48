// What the pages take for granted. Each page's own file picks from this.
import type { KafkaConfig } from 'kafkajs';
import type { Builder, Topic, Topology } from 'rxactly';

export interface Payment {
  id: string;
  merchant: string;
  cents: number;
}
export interface Order {
  type: 'order';
  id: string;
}
export interface Balance {
  cents: number;
  currency: string;
}

export declare const kafka: KafkaConfig;
export declare const from: Builder<undefined>['from'];
export declare const ledger: Topology;
export declare const payments: Topic<string, Payment>;
export declare const orders: Topic<string, Order>;
