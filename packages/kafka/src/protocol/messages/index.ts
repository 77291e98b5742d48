import type { Api } from './api';
import * as cluster from './cluster';
import * as groups from './groups';
import * as records from './records';
import * as transactions from './transactions';

export type { Api, Lane } from './api';
export * from './cluster';
export * from './groups';
export * from './records';
export * from './transactions';

/** What a broker must speak. */
export const REQUIRED_APIS: readonly Api[] = Object.values({ ...cluster, ...groups, ...records, ...transactions })
  .filter((value) => typeof value === 'object')
  .filter((api) => api !== records.FetchById);
