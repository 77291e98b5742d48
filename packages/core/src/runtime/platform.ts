import type { Log } from '../log';
import type { PrepareCodec } from '../output/destinations';
import type { Disk } from '../state/disk';
import type { Clock } from '../time/clock';

/** What an app runs on: Kafka and a folder, or their stand-ins. The app closes the log when it stops. */
export interface Platform {
  readonly log: Log;
  readonly clock: Clock;
  /** For heartbeats and periodic checks, which a test that skips days can do without. By default, `clock`. */
  readonly choreClock?: Clock;
  /** Stands in for the instance name in the transactional id. It should be the same after a restart. */
  readonly id: string;
  /** Called only for a topology with state. */
  openDisk(): Promise<Disk>;
  /** By default, each codec's own `prepare`. */
  readonly prepareCodec?: PrepareCodec;
  /** Called last, when the app has stopped. */
  release?(): Promise<void>;
}

/** How long the broker lets a transaction stay open. Ours open only to commit, so this is ample. */
export const TRANSACTION_TIMEOUT_MS = 10_000;
