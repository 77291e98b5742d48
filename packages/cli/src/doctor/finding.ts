import { listed } from '../app-file';

export const CHECKS = [
  ...['connection', 'broker-version', 'topics', 'permissions', 'replication', 'min-insync', 'unclean-election'],
  ...['under-replicated', 'topic-settings', 'partitions', 'start-up', 'offsets', 'group', 'open-transaction'],
] as const;

export interface Finding {
  readonly check: (typeof CHECKS)[number];
  /** An `error` stops or stalls the app now. A `warning` would, or would lose data, once something fails. A `note` does not count. */
  readonly level: 'error' | 'warning' | 'note';
  readonly message: string;
  /** Left out where the message has it. */
  readonly remedy?: string;
}

/** One finding for all the topics that it holds for, or none. */
export function about(names: readonly string[], finding: Finding): Finding[] {
  if (names.length === 0) return [];
  return [{ ...finding, message: `${finding.message}: ${listed([...new Set(names)])}.` }];
}
