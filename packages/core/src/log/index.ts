export type * from './group';
export * from './log';
export * from './log-error';
export type * from './producer';
