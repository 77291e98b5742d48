import { ConfigError } from '../errors';
import type { OffsetQuery } from '../log';
import { defaultLogger, type Logger } from '../logger';
import { checkCount, checkName, checkOptionNames } from '../options';
import type { Tracing } from '../task/tracing';
import { type Duration, toMillis } from '../time/duration';
import type { RecentErrors } from './recent-errors';

export type StartAt = 'earliest' | 'latest' | Date;

export interface InternalTopicOptions {
  /** By default 3, or as many brokers as there are. */
  readonly replicas?: number;
  /** Kafka topic settings, over rxactly's own. */
  readonly config?: Readonly<Record<string, string>>;
}

export interface AppOptions {
  /** A name that is the same after a restart, such as a pod's in a StatefulSet. A restart then causes no rebalance. */
  readonly instance?: string;
  /** Where local state is kept. By default, a private folder under the system's temporary one. */
  readonly stateDir?: string;
  readonly logger?: Logger;
  /** Where a new app begins: `'earliest'` by default. It never applies to an app that has run before. */
  readonly startAt?: StartAt;
  /** How long the group waits for a silent process. 8 seconds by default. */
  readonly sessionTimeout?: Duration;
  /** How long `stop()` may take. 20 seconds by default. */
  readonly stopTimeout?: Duration;
  /** The memory for cached state. */
  readonly cacheBytes?: number;
  /** Spare copies of each task's state on other instances. None by default. */
  readonly standbys?: number;
  /** Where this instance can be reached. Other instances learn it from `app.store(name).ownerOf(key)`. */
  readonly address?: string;
  readonly internalTopics?: InternalTopicOptions;
  /** The stores and repartitions that were taken out of the topology on purpose, and whose topics are still there. */
  readonly retired?: readonly string[];
  /** `openTelemetry()` of `rxactly/monitor`, for a span around each record. Off by default. */
  readonly tracing?: Tracing;
}

export const APP_OPTION_NAMES = [
  ...['deps', 'instance', 'stateDir', 'logger', 'startAt', 'sessionTimeout', 'stopTimeout', 'cacheBytes', 'standbys'],
  ...['address', 'internalTopics', 'retired', 'tracing'],
];

export interface Settings extends AppOptions {
  readonly logger: Logger;
  readonly startAt: StartAt;
  readonly sessionTimeout: number;
  readonly stopTimeout: number;
  readonly standbys: number;
}

/** Those of an app that runs, whose logger also feeds `recentErrors`. */
export interface AppSettings extends Settings {
  readonly recentErrors: RecentErrors;
}

export function settingsOf(options: AppOptions): Settings {
  checkOptionNames('The app', options, APP_OPTION_NAMES);
  const { instance, logger = defaultLogger, startAt = 'earliest', internalTopics = {}, cacheBytes } = options;
  if (instance !== undefined) checkName('The instance name', instance);
  if (cacheBytes !== undefined) checkCount('cacheBytes', cacheBytes);
  if (typeof logger.warn !== 'function' || typeof logger.error !== 'function') {
    throw new ConfigError('The logger needs warn and error methods.');
  }
  if (options.tracing !== undefined && typeof options.tracing?.startSpan !== 'function')
    throw new ConfigError('tracing must be openTelemetry(), from rxactly/monitor.');
  checkOptionNames('internalTopics', internalTopics, ['replicas', 'config']);
  if (internalTopics.replicas !== undefined) checkCount('internalTopics.replicas', internalTopics.replicas);
  return {
    ...options,
    logger,
    startAt: checkStartAt(startAt),
    sessionTimeout: checkCount('sessionTimeout', toMillis(options.sessionTimeout ?? '8s', 'sessionTimeout'), 1000),
    stopTimeout: toMillis(options.stopTimeout ?? '20s', 'stopTimeout'),
    standbys: checkCount('standbys', options.standbys ?? 0, 0),
  };
}

export function checkStartAt(startAt: StartAt): StartAt {
  if (startAt === 'earliest' || startAt === 'latest' || (startAt instanceof Date && startAt.getTime() >= 0))
    return startAt;
  throw new ConfigError("startAt must be 'earliest', 'latest' or a valid Date.");
}

export function offsetQueryOf(startAt: StartAt): OffsetQuery {
  if (startAt instanceof Date) return { time: startAt.getTime() };
  return startAt === 'latest' ? 'stable' : startAt;
}
