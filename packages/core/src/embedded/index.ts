export * from './embedded-cluster';
export type { EmbeddedLog } from './embedded-log';
export type * from './faults';
