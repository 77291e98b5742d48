import type { GroupMember } from '../group/member';
import type { CommittedOffset, Log, LogGroup } from '../log';
import type { Destinations } from '../output/destinations';
import type { Policies } from '../policies/policies';
import type { Clock } from '../time/clock';
import type { Copies } from './copies';
import type { Fences } from './fences';
import type { Meters } from './meters';
import type { AppSettings } from './settings';
import type { StallGuard } from './stall-guard';
import type { TopicMap } from './topic-map';
import type { Trouble } from './trouble';

/** What outlasts a term. */
export interface Runtime {
  readonly app: string;
  readonly log: Log;
  readonly group: LogGroup;
  readonly clock: Clock;
  readonly choreClock: Clock;
  readonly settings: AppSettings;
  readonly member: GroupMember;
  readonly topicMap: TopicMap;
  readonly destinations: Destinations;
  /** None for a topology without state. */
  readonly copies: Copies | undefined;
  readonly policies: Policies;
  readonly trouble: Trouble;
  readonly guard: StallGuard;
  readonly fences: Fences;
  readonly counts: Counts;
  readonly meters: Meters;
  /** Aborts when the instance begins to stop. */
  readonly signal: AbortSignal;
  onCommitted(offsets: readonly CommittedOffset[]): void;
  onTasksChanged(): void;
  /** Stops the instance, once the finished slices are committed. */
  fail(error: unknown): void;
}

/** Since the instance started. */
export interface Counts {
  /** Records taken up, also those taken again after a recovery. */
  inputs: number;
  commits: number;
  recoveries: number;
  rebalances: number;
}
